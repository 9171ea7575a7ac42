description: The session is forgotten at the first tool call, with HTTP 400. Needs a session id.
faults:
  - kind: session_expired
    when: {times: 1}
    status: 400
