name: kpshim
description: Puts kpshim on the PATH, from a release tarball or from a cached build of this action's source.
branding: {icon: activity, color: blue}

inputs:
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
