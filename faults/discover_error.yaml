description: An older server answers server/discover with "Invalid params".
faults:
  - kind: rpc_error
    when: {method: server/discover}
    code: -32602
    message: Invalid params
