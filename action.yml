# docs/action.md describes this Action. Its logic is in .github/action. Inputs reach the scripts only as variables,
# so that no value is ever read as part of a script.
name: Seamline
description: Runs your agent under Seamline, reports what it really did, and fails the job if the gate is not met.

inputs:
  catalog:
    description: The catalog that `seamline run` plays. It is catalog.yaml unless `run` is given.
  flags:
    description: Flags for `seamline run`, with spaces between them.
  run:
    description: A shell command of your own that makes runs, such as pytest, in place of `catalog` and `flags`.
  policy:
    description: The gate's rules.
    default: gate.yaml
  baseline:
    description: The folder of an earlier run to compare with.
  working-directory:
    description: The folder in which all of this happens, and from which paths start.
    default: .
  name:
    description: Tells this step's comment and artifact from those of others.
    default: seamline-${{ github.job }}-${{ strategy.job-index }}
  comment:
    description: Whether to put the summary on the pull request, as `true` or `false`.
    default: "true"
  artifact:
    description: Whether to keep the reports and the runs as an artifact, as `true` or `false`.
    default: "true"
  token:
    description: The token that writes the comment. Your command does not get it.
    default: ${{ github.token }}
  version:
    description: The release to install, such as 0.1.0. It is the Action's own unless given.
  sha256:
    description: The archive's checksum. It is read from the release's SHA256SUMS unless given.
  download-url:
    description: The URL of a folder with the release's files, if they are not to come from the Action's repository.

outputs:
  passed:
    description: It is `true` if the command succeeded and each run met the gate, and `false` otherwise.
    value: ${{ steps.gate.outputs.passed }}
  results:
    description: The folder with summary.md, the reports and the runs.
    value: ${{ steps.install.outputs.folder }}/results

runs:
  using: composite
  steps:
    - id: install
      name: Install Seamline
      shell: bash
      run: '"$GITHUB_ACTION_PATH/.github/action/install"'
      env:
        ACTION_REPOSITORY: ${{ github.action_repository }}
        ACTION_VERSION: ${{ inputs.version }}
        ACTION_SHA256: ${{ inputs.sha256 }}
        ACTION_DOWNLOAD_URL: ${{ inputs.download-url }}
        ACTION_NAME: ${{ inputs.name }}
        ACTION_COMMENT: ${{ inputs.comment }}
        ACTION_ARTIFACT: ${{ inputs.artifact }}

    - id: run
      name: Run the agent
      shell: bash
      run: '"$GITHUB_ACTION_PATH/.github/action/run"'
      env:
        ACTION_FOLDER: ${{ steps.install.outputs.folder }}
        ACTION_WORKING_DIRECTORY: ${{ inputs.working-directory }}
        ACTION_CATALOG: ${{ inputs.catalog }}
        ACTION_FLAGS: ${{ inputs.flags }}
        ACTION_RUN: ${{ inputs.run }}

    # The steps from here on follow a failure too, or the comment of an earlier, passing commit would stay.
    - id: gate
      name: Report and gate
      if: ${{ !cancelled() }}
      shell: bash
      run: '"$GITHUB_ACTION_PATH/.github/action/gate"'
      env:
        ACTION_FOLDER: ${{ steps.install.outputs.folder }}
        ACTION_WORKING_DIRECTORY: ${{ inputs.working-directory }}
        ACTION_POLICY: ${{ inputs.policy }}
        ACTION_BASELINE: ${{ inputs.baseline }}
        ACTION_INSTALL_OUTCOME: ${{ steps.install.outcome }}
        ACTION_RUN_OUTCOME: ${{ steps.run.outcome }}

    - name: Comment on the pull request
      if: ${{ !cancelled() && inputs.comment == 'true' }}
      shell: bash
      run: '"$GITHUB_ACTION_PATH/.github/action/comment"'
      env:
        ACTION_FOLDER: ${{ steps.install.outputs.folder }}
        ACTION_NAME: ${{ inputs.name }}
        ACTION_TOKEN: ${{ inputs.token }}
        ACTION_PULL_REQUEST: ${{ github.event.pull_request.number }}
        ACTION_COMMIT: ${{ github.event.pull_request.head.sha }}

    - name: Keep the reports and the runs
      if: ${{ !cancelled() && inputs.artifact == 'true' && steps.install.outcome == 'success' }}
      uses: actions/upload-artifact@v7
      with:
        name: ${{ inputs.name }}
        path: ${{ steps.install.outputs.folder }}/results
        overwrite: true
