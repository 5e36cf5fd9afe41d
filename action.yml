name: vctlint
description: Says what a change to Kubernetes manifests will do to your PVCs, from git alone
branding:
  icon: hard-drive
  color: blue

inputs:
  base:
    description: The revision that is deployed. By default it follows from the event
  paths:
    description: Check only the deployments at these paths, one to a line
  fail-on:
    description: The lowest severity that fails the step (error, warning, note or never)
    default: error
  strict:
    description: Fail if anything is left unchecked
    default: "false"
  fetch:
    description: Download remote charts and bases, so that they are checked too
    default: "false"
  targets:
    description: What the cluster runs, such as kubernetes=1.33, one to a line
  feature-gates:
    description: Feature gates as NAME=BOOL, one to a line
  config:
    description: A settings file to use instead of vctlint.toml
  sarif-file:
    description: Also write the report to this file, as SARIF
  comment:
    description: Keep one comment on the pull request up to date
    default: "true"
  comment-key:
    description: Tells this step's comment from those of other steps. By default, the job and the paths
  token:
    description: For the comment, and for fetching the base
    default: ${{ github.token }}
  binary:
    description: The path of a vctlint to run, instead of downloading or building one
  working-directory:
    description: The folder that the repository is checked out in
    default: .

outputs:
  errors:
    description: The number of errors
    value: ${{ steps.check.outputs.errors }}
  warnings:
    description: The number of warnings
    value: ${{ steps.check.outputs.warnings }}
  notes:
    description: The number of notes
    value: ${{ steps.check.outputs.notes }}
  unchecked:
    description: The number of things that were not checked
    value: ${{ steps.check.outputs.unchecked }}

runs:
  using: composite
  steps:
    - id: install
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/scripts/action-install"
      env:
        INPUT_BINARY: ${{ inputs.binary }}
        ACTION_REPOSITORY: ${{ github.action_repository }}
        ACTION_REF: ${{ github.action_ref }}
    - id: check
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/scripts/action-check"
      env:
        VCTLINT: ${{ steps.install.outputs.binary }}
        GITHUB_TOKEN: ${{ inputs.token }}
        INPUT_BASE: ${{ inputs.base }}
        INPUT_PATHS: ${{ inputs.paths }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        INPUT_STRICT: ${{ inputs.strict }}
        INPUT_FETCH: ${{ inputs.fetch }}
        INPUT_TARGETS: ${{ inputs.targets }}
        INPUT_FEATURE_GATES: ${{ inputs.feature-gates }}
        INPUT_CONFIG: ${{ inputs.config }}
        INPUT_SARIF_FILE: ${{ inputs.sarif-file }}
        INPUT_COMMENT: ${{ inputs.comment }}
        INPUT_COMMENT_KEY: ${{ inputs.comment-key }}
        INPUT_WORKING_DIRECTORY: ${{ inputs.working-directory }}
