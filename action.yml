name: mcp-replay
description: Put an MCP client or server through faults, or compare cassettes with their servers or a git revision, and keep the reports.

inputs:
  command:
    description: chaos, chaos-server, check or diff.
    default: chaos
  cassette:
    description: A cassette, or a folder with one for each server. chaos-server takes no folder. check and diff also take a tree, and several paths, one on each line.
    default: ""
  options:
    description: Further options, quoted as in a shell. No shell reads them.
    default: ""
  run:
    description: For chaos the client's command, and otherwise the server's. It is one command, quoted in the same way. diff takes none.
    default: ""
  working-directory:
    description: Where the command runs.
    default: .
  artifact:
    description: The name under which the reports are kept. Give each use in a workflow its own.
    default: mcp-replay-reports

outputs:
  reports:
    description: The folder that holds the reports.
    value: ${{ steps.run.outputs.reports }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v7
      with:
        python-version: "3.12"
        update-environment: false # The client keeps the job's own Python.

    - id: install
      name: Install mcp-replay
      shell: bash
      env:
        ACTION_PYTHON: ${{ steps.python.outputs.python-path }}
      # In a container or on a self-hosted runner, this Python cannot find its own library.
      run: |
        LD_LIBRARY_PATH="${ACTION_PYTHON%/*}/../lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}" \
          "$ACTION_PYTHON" -I "$GITHUB_ACTION_PATH/action/steps.py" install

    - id: run
      name: Run mcp-replay
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        ACTION_PYTHON: ${{ steps.install.outputs.python }}
        ACTION_COMMAND: ${{ inputs.command }}
        ACTION_CASSETTE: ${{ inputs.cassette }}
        ACTION_OPTIONS: ${{ inputs.options }}
        ACTION_RUN: ${{ inputs.run }}
      run: '"$ACTION_PYTHON" "$GITHUB_ACTION_PATH/action/steps.py" run'

    - name: Keep the reports
      if: ${{ always() && steps.run.outputs.reports }}
      uses: actions/upload-artifact@v7
      with:
        name: ${{ inputs.artifact }}
        path: ${{ steps.run.outputs.reports }}
        if-no-files-found: ignore
