name: kpshim
description: Installs kpshim, and runs a suite of benchmarks against the base of a pull request.
branding: {icon: activity, color: blue}

inputs:
  suite:
    description: The path of the suite file, which must then exist. By default kpshim.yml, if there is one.
    default: ""
  working-directory:
    description: The folder of the checkout in which the suite is found, built and run.
    default: .
  gate:
    description: Whether to run the suite. `auto` runs it if the file exists, `true` insists, and `false` only installs.
    default: auto
  build:
    description: Bash commands that build a checkout. They run in both, before the benchmarks.
    default: ""
  base:
    description: The branch, tag or commit to compare with. By default, the event says.
    default: ""
  strict:
    description: Whether an inconclusive or removed benchmark fails too.
    default: "false"
  max-time:
    description: How long timed benchmarks may go on, such as 5min.
    default: ""
  jobs:
    description: How many simulated benchmarks run at a time.
    default: ""
  comment:
    description: "Whether to keep the result in one comment on the pull request. That needs `pull-requests: write`."
    default: "false"
  token:
    description: The token that fetches the base and writes the comment.
    default: ${{ github.token }}
  tarball:
    description: The path or URL of a tarball from `make release`. Without it, the action builds one.
    default: ""
  sha256:
    description: The SHA-256 checksum that the tarball must have.
    default: ""
  install-packages:
    description: Whether a build first installs the packages that it lacks, with apt-get.
    default: "true"

outputs:
  verdict:
    description: One of passed, failed, error and measured (there was no base). Empty if the action only installed.
    value: ${{ steps.gate.outputs.verdict }}
  reports:
    description: The folder with result.md, result.html, comparison.txt and the reports of both sides.
    value: ${{ steps.gate.outputs.reports }}
  prefix:
    description: The folder with bin/, lib/ and include/.
    value: ${{ steps.install.outputs.prefix }}
  shim:
    description: The path of libkpshim.so, for LD_PRELOAD.
    value: ${{ steps.install.outputs.shim }}

runs:
  using: composite
  steps:
    - id: plan
      if: inputs.tarball == ''
      shell: bash
      run: '"$GITHUB_ACTION_PATH/scripts/action" plan'
    - id: restore
      if: inputs.tarball == ''
      uses: actions/cache/restore@v4
      with:
        key: ${{ steps.plan.outputs.key }}
        path: ${{ steps.plan.outputs.cache }}
    - id: install
      shell: bash
      env:
        INPUT_TARBALL: ${{ inputs.tarball }}
        INPUT_SHA256: ${{ inputs.sha256 }}
        INPUT_INSTALL_PACKAGES: ${{ inputs.install-packages }}
      run: '"$GITHUB_ACTION_PATH/scripts/action" install'
    # Saved now and not at the job's end, which a failed gate would skip.
    - if: steps.install.outputs.built == 'true'
      uses: actions/cache/save@v4
      with:
        key: ${{ steps.plan.outputs.key }}
        path: ${{ steps.plan.outputs.cache }}
    - id: base
      shell: bash
      env:
        INPUT_SUITE: ${{ inputs.suite }}
        INPUT_WORKING_DIRECTORY: ${{ inputs.working-directory }}
        INPUT_GATE: ${{ inputs.gate }}
        INPUT_BASE: ${{ inputs.base }}
        INPUT_STRICT: ${{ inputs.strict }}
        INPUT_COMMENT: ${{ inputs.comment }}
        INPUT_TOKEN: ${{ inputs.token }}
        EVENT_PULL_BASE: ${{ github.event.pull_request.base.sha }}
        EVENT_PULL_HEAD: ${{ github.event.pull_request.head.sha }}
        EVENT_QUEUE_BASE: ${{ github.event.merge_group.base_sha }}
        EVENT_BEFORE: ${{ github.event.before }}
      run: '"$GITHUB_ACTION_PATH/scripts/action-base"'
    # The project's code runs in this step alone, which has no token.
    - id: gate
      if: steps.base.outputs.suite != ''
      shell: bash
      env:
        INPUT_WORKING_DIRECTORY: ${{ inputs.working-directory }}
        INPUT_BUILD: ${{ inputs.build }}
        INPUT_STRICT: ${{ inputs.strict }}
        INPUT_MAX_TIME: ${{ inputs.max-time }}
        INPUT_JOBS: ${{ inputs.jobs }}
        STEP_PREFIX: ${{ steps.install.outputs.prefix }}
        STEP_SUITE: ${{ steps.base.outputs.suite }}
        STEP_WORKTREE: ${{ steps.base.outputs.worktree }}
        STEP_TROUBLE: ${{ steps.base.outputs.trouble }}
      run: '"$GITHUB_ACTION_PATH/scripts/action-gate"'
    - if: steps.gate.outputs.verdict != '' && inputs.comment == 'true' && github.event.pull_request.number != ''
      shell: bash
      env:
        INPUT_WORKING_DIRECTORY: ${{ inputs.working-directory }}
        INPUT_BASE: ${{ inputs.base }}
        INPUT_TOKEN: ${{ inputs.token }}
        EVENT_PULL_NUMBER: ${{ github.event.pull_request.number }}
        EVENT_PULL_HEAD: ${{ github.event.pull_request.head.sha }}
        JOB_MATRIX: ${{ toJSON(matrix) }}
        STEP_SUITE: ${{ steps.base.outputs.suite }}
        STEP_REPORTS: ${{ steps.gate.outputs.reports }}
      run: '"$GITHUB_ACTION_PATH/scripts/action-comment" || echo "::warning title=kpshim::the comment was not written"'
    - if: steps.gate.outputs.verdict != ''
      shell: bash
      env:
        STEP_STATUS: ${{ steps.gate.outputs.status }}
      run: exit "$STEP_STATUS"
