description: The session is forgotten at the first tool call. Needs a session id.
faults:
  - kind: session_expired
    when: {times: 1}
