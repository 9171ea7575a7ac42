description: Every ping gets "Method not found". Needs a client that pings.
faults:
  - kind: rpc_error
    when: {method: ping}
    code: -32601
    message: Method not found
