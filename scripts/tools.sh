# shellcheck shell=bash
# Puts programs on PATH, installing pinned versions from conda-forge into .tools when missing.

tools_root="$PWD/.tools"

# need PROGRAM PACKAGE=VERSION
need() {
  local prefix="$tools_root/${2/=/-}"
  [[ ! -x $prefix/bin/$1 ]] && command -v "$1" >/dev/null && return
  install_package "$@"
  PATH="$prefix/bin:$PATH"
}

# install_package PROGRAM PACKAGE=VERSION, into .tools/PACKAGE-VERSION. PATH stays as it is.
install_package() {
  local program=$1 package=$2 installer
  local prefix="$tools_root/${package/=/-}"
  [[ -x $prefix/bin/$program ]] && return
  if ! installer=$(command -v micromamba || command -v mamba || command -v conda); then
    echo "error: \`$program\` is needed. Install ${package/=/ } and put it on PATH," >&2
    echo "or install micromamba, mamba or conda, which this script then uses." >&2
    return 1
  fi
  echo "Installing $package into .tools" >&2
  rm -rf "$prefix"
  "$installer" create --yes --quiet --prefix "$prefix" --override-channels \
    --channel conda-forge "$package" >&2
}

# need_from_apt PROGRAM, for one that conda-forge lacks. Its package is unpacked, not installed.
need_from_apt() {
  local program=$1 prefix="$tools_root/$1"
  if [[ ! -x $prefix/usr/bin/$program ]]; then
    command -v "$program" >/dev/null && return
    if ! command -v apt-get >/dev/null; then
      echo "error: \`$program\` is needed. Install it and put it on PATH." >&2
      return 1
    fi
    echo "Unpacking $program into .tools" >&2
    local apt="$prefix/apt" archive
    local options=(-qq -o "Dir::State::Lists=$apt/lists" -o "Dir::Cache=$apt")
    options+=(-o Debug::NoLocking=true -o "APT::Sandbox::User=$(id -un)")
    mkdir -p "$apt/lists/partial" "$apt/archives/partial"
    apt-get "${options[@]}" update >&2
    apt-get "${options[@]}" install --yes --download-only --no-install-recommends "$program" >&2
    for archive in "$apt"/archives/*.deb; do dpkg --extract "$archive" "$prefix"; done
    rm -rf "$apt"
  fi
  PATH="$prefix/usr/bin:$PATH"
}
