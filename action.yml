name: crossreview
description: Have a second model review a pull request, under the base branch's policy.
branding:
  icon: eye
  color: gray-dark

inputs:
  reviewer:
    description: "`provider` or `provider/model`. Default: the base branch's setting."
    default: ""
  mode:
    description: "`block` or `warn`. Default: the base branch's setting."
    default: ""
  fresh:
    description: "`true` starts the count of rounds again, which is the way out of a DEADLOCK."
    default: "false"
  path:
    description: Where the repository is checked out, relative to the workspace.
    default: .

outputs:
  verdict:
    description: APPROVED, SKIPPED, REVISE, DEADLOCK or UNREVIEWED.
    value: ${{ steps.review.outputs.verdict }}
  json:
    description: The path of the JSON report. Empty if the review could not start.
    value: ${{ steps.review.outputs.json }}
  sarif:
    description: The path of the SARIF report. Empty if the review could not start.
    value: ${{ steps.review.outputs.sarif }}

# No expression stands in a script, and Python runs isolated and outside the checkout, so it imports nothing from it.
runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.13"
        update-environment: false

    - name: Install crossreview
      shell: bash
      working-directory: ${{ runner.temp }}
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -I -m venv --clear crossreview-venv
        crossreview-venv/bin/python -I -m pip install --quiet --disable-pip-version-check "${GITHUB_ACTION_PATH}[codex,api]"

    # Under `pull_request`, a fork can run a workflow of its own and leave a ledger that approves anything.
    - id: restore
      if: github.event_name != 'pull_request_target' && github.event.pull_request.head.repo.full_name == github.repository
      uses: actions/cache/restore@v5
      with:
        path: ${{ runner.temp }}/crossreview-state
        key: crossreview-${{ github.job }}-pr${{ github.event.pull_request.number }}-${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: crossreview-${{ github.job }}-pr${{ github.event.pull_request.number }}-

    # Under `pull_request_target` the cache is read-only, so the state is an artifact of the last such run.
    - id: earlier
      if: github.event_name == 'pull_request_target'
      shell: bash
      working-directory: ${{ runner.temp }}
      env:
        ARTIFACT: crossreview-${{ github.job }}-pr${{ github.event.pull_request.number }}
        TOKEN: ${{ github.token }}
      run: crossreview-venv/bin/python -I "$GITHUB_ACTION_PATH/scripts/github_action.py" --find-state

    - if: steps.earlier.outputs.run != ''
      continue-on-error: true
      uses: actions/download-artifact@v6
      with:
        name: crossreview-${{ github.job }}-pr${{ github.event.pull_request.number }}
        path: ${{ runner.temp }}/crossreview-state
        run-id: ${{ steps.earlier.outputs.run }}
        github-token: ${{ github.token }}

    # A step of its own, so that the review never has the token.
    - id: receipts
      name: Fetch the receipts, if the base's policy trusts them
      shell: bash
      working-directory: ${{ runner.temp }}
      env:
        INPUT_PATH: ${{ inputs.path }}
        TOKEN: ${{ github.token }}
      run: crossreview-venv/bin/python -I "$GITHUB_ACTION_PATH/scripts/github_action.py" --fetch-receipts

    - id: review
      name: Review the pull request
      shell: bash
      working-directory: ${{ runner.temp }}
      env:
        INPUT_REVIEWER: ${{ inputs.reviewer }}
        INPUT_MODE: ${{ inputs.mode }}
        INPUT_FRESH: ${{ inputs.fresh }}
        INPUT_PATH: ${{ inputs.path }}
      run: crossreview-venv/bin/python -I "$GITHUB_ACTION_PATH/scripts/github_action.py"

    # A rejection fails the step above, and is what the next round most needs to know.
    - if: ${{ !cancelled() && steps.restore.outcome == 'success' && steps.review.outputs.json != '' }}
      uses: actions/cache/save@v5
      with:
        path: ${{ runner.temp }}/crossreview-state
        key: ${{ steps.restore.outputs.cache-primary-key }}

    - if: ${{ !cancelled() && steps.earlier.outcome == 'success' && steps.review.outputs.json != '' }}
      continue-on-error: true
      uses: actions/upload-artifact@v5
      with:
        name: crossreview-${{ github.job }}-pr${{ github.event.pull_request.number }}
        path: ${{ runner.temp }}/crossreview-state
        overwrite: true
        retention-days: 14
