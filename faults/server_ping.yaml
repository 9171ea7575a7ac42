description: The server pings the client during the first tool call.
faults:
  - kind: server_ping
    when: {times: 1}
