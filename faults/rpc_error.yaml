description: The first tool call gets a JSON-RPC error.
faults:
  - kind: rpc_error
    when: {times: 1}
    code: -32603
