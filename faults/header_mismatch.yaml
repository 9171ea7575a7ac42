description: Tools gain an x-mcp-header, and calls without it get the error -32020. Needs a call with an argument.
faults:
  - kind: header_mismatch
