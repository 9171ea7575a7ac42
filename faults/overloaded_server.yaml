description: The first tool call is refused as overloaded, and the next three are slow.
faults:
  - kind: rpc_error
    when: {nth: 1}
    message: The server is overloaded. Try again later
  - kind: delay
    when: {times: 3}
    duration: 500ms
    jitter: 200ms
