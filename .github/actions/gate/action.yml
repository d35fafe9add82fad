name: dangle gate
description: Fuzzes a Python extension module, and fails on lifetime bugs that the baseline lacks.

inputs:
  python:
    description: The interpreter of the environment that holds the build to check.
    required: true
  package:
    description: The package to import and check.
    required: true
  baseline:
    description: The interpreter of the build before. What fails there too does not fail the step.
    default: ""
  known:
    description: A known-bug file. What it lists does not fail the step.
    default: ""
  fail-on:
    description: Fail only on these classes or origins, such as lifetime,refcount or own.
    default: ""
  time:
    description: Seconds to fuzz.
    default: "120"
  arguments:
    description: Further arguments of dangle fuzz, one a line.
    default: ""
  out:
    description: The result folder. One from an earlier run is resumed.
    default: dangle-out
  artifact:
    description: The name of the artifact with the reports and findings. Empty uploads none.
    default: dangle
  wheel:
    description: The path of a wheel of dangle to install. It may be a pattern that fits one file.
    default: ""
  dangle:
    description: The path of an installed dangle. Without this or wheel it is built, on Debian 12.
    default: ""

outputs:
  status:
    description: 0 for nothing new, 1 for a finding that fails the step, 2 for a broken set-up.
    value: ${{ steps.fuzz.outputs.status }}
  reports:
    description: The folder with report.html, report.sarif and junit.xml. Empty after status 2.
    value: ${{ steps.fuzz.outputs.reports }}

runs:
  using: composite
  steps:
    # Inputs travel in variables, so that the shell never reads one as code.
    - id: install
      if: inputs.dangle == ''
      shell: bash
      env:
        GATE_WHEEL: ${{ inputs.wheel }}
      run: '"$GITHUB_ACTION_PATH/install" "$RUNNER_TEMP/dangle" "$GATE_WHEEL"'
    - id: fuzz
      shell: bash
      env:
        GATE_DANGLE: ${{ inputs.dangle || steps.install.outputs.dangle }}
        GATE_PYTHON: ${{ inputs.python }}
        GATE_PACKAGE: ${{ inputs.package }}
        GATE_BASELINE: ${{ inputs.baseline }}
        GATE_KNOWN: ${{ inputs.known }}
        GATE_FAIL_ON: ${{ inputs.fail-on }}
        GATE_TIME: ${{ inputs.time }}
        GATE_ARGUMENTS: ${{ inputs.arguments }}
        GATE_OUT: ${{ inputs.out }}
      run: '"$GITHUB_ACTION_PATH/fuzz"'
    - if: ${{ !cancelled() && inputs.artifact != '' && steps.fuzz.outputs.reports != '' }}
      uses: actions/upload-artifact@v4
      with:
        name: ${{ inputs.artifact }}
        path: |
          ${{ steps.fuzz.outputs.reports }}
          ${{ inputs.out }}/findings
