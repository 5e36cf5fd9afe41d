- id: vctlint
  name: vctlint
  description: Says what a change will do to your PVCs (built from source)
  entry: vctlint hook
  language: rust
  # It reads git itself: pre-commit passes no deleted file, and would skip a commit of only those.
  pass_filenames: false
  always_run: true
  require_serial: true
  # Or the warnings of a run that passes are hidden.
  verbose: true
  stages: [pre-commit, pre-merge-commit, pre-push, manual]
  minimum_pre_commit_version: 3.2.0

- id: vctlint-system
  name: vctlint
  description: Says what a change will do to your PVCs (the installed binary)
  entry: vctlint hook
  language: system
  pass_filenames: false
  always_run: true
  require_serial: true
  verbose: true
  stages: [pre-commit, pre-merge-commit, pre-push, manual]
  minimum_pre_commit_version: 3.2.0
