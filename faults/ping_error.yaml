description: Every ping gets "Internal error". Needs a client that pings.
faults:
  - kind: rpc_error
    when: {method: ping}
