description: During the first tool call, the server sends a request that no client knows.
faults:
  - kind: server_ping
    when: {times: 1}
    asks: mcp-replay/unknown
