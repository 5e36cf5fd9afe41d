# shellcheck shell=bash
# Puts programs on PATH, installing pinned versions from conda-forge into .tools when missing.

tools_root="$PWD/.tools"

# need PROGRAM PACKAGE=VERSION
need() {
  local program=$1 package=$2 installer
  local prefix="$tools_root/${package/=/-}"
  if [[ ! -x $prefix/bin/$program ]]; then
    command -v "$program" >/dev/null && return
    if ! installer=$(command -v micromamba || command -v mamba || command -v conda); then
      echo "error: \`$program\` is needed. Install ${package/=/ } and put it on PATH," >&2
      echo "or install micromamba, mamba or conda, which this script then uses." >&2
      return 1
    fi
    echo "Installing $package into .tools" >&2
    rm -rf "$prefix"
    "$installer" create --yes --quiet --prefix "$prefix" --override-channels \
      --channel conda-forge "$package" >&2
  fi
  PATH="$prefix/bin:$PATH"
}
