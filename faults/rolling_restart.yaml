description: The server restarts at the second tool call, and again at the fourth. Needs two calls.
faults:
  - kind: crash
    when: {every: 2, times: 2}
    signal: SIGTERM
    downtime: 500ms
