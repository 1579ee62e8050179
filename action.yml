name: racefree
description: Prove GPU kernels free of data races and barrier divergence
branding:
  icon: check-circle
  color: green

inputs:
  paths:
    description: The files and folders to check, separated by spaces. Quote a name that has a space.
    required: true
  args:
    description: More options for racefree, written in the same way.
    default: ""
  wheel:
    description: >-
      The path or URL of a racefree wheel. Without one, the action builds a wheel from its own
      source, and caches it.
    default: ""
  sarif:
    description: >-
      Whether to upload the findings to code scanning. The job then needs the permission
      `security-events: write`.
    default: "false"
  category:
    description: The category of the upload. Each job of a matrix needs its own.
    default: racefree

outputs:
  status:
    description: The exit status of racefree.
    value: ${{ steps.check.outputs.status }}

# The caches are saved by steps of their own, since `actions/cache` saves nothing in a job that fails.
runs:
  using: composite
  steps:
    - id: keys
      shell: bash
      run: '"$GITHUB_ACTION_PATH/packaging/action" keys'
      env:
        INPUT_PATHS: ${{ inputs.paths }}
        INPUT_ARGS: ${{ inputs.args }}

    - id: wheel
      if: inputs.wheel == ''
      uses: actions/cache/restore@v5
      with:
        path: ${{ runner.temp }}/racefree/wheel
        key: ${{ steps.keys.outputs.wheel }}
    - id: build
      if: inputs.wheel == '' && steps.wheel.outputs.cache-hit != 'true'
      shell: bash
      run: '"$GITHUB_ACTION_PATH/packaging/action" build'
    - if: steps.build.outcome == 'success'
      uses: actions/cache/save@v5
      with:
        path: ${{ runner.temp }}/racefree/wheel
        key: ${{ steps.keys.outputs.wheel }}
    - shell: bash
      run: '"$GITHUB_ACTION_PATH/packaging/action" install'
      env:
        INPUT_WHEEL: ${{ inputs.wheel }}

    - uses: actions/cache/restore@v5
      with:
        path: ${{ runner.temp }}/racefree/results
        key: ${{ steps.keys.outputs.results }}-${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: ${{ steps.keys.outputs.results }}-
    - id: check
      shell: bash
      run: '"$GITHUB_ACTION_PATH/packaging/action" check'
      env:
        INPUT_PATHS: ${{ inputs.paths }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_SARIF: ${{ inputs.sarif }}
    - uses: actions/cache/save@v5
      with:
        path: ${{ runner.temp }}/racefree/results
        key: ${{ steps.keys.outputs.results }}-${{ github.run_id }}-${{ github.run_attempt }}

    - if: steps.check.outputs.sarif != ''
      uses: github/codeql-action/upload-sarif@v4
      with:
        sarif_file: ${{ steps.check.outputs.sarif }}
        category: ${{ inputs.category }}
    - shell: bash
      run: exit "$STATUS"
      env:
        STATUS: ${{ steps.check.outputs.status }}
