description: A request has a session id that the server does not know.
faults:
  - kind: unknown_session
    when: {times: 1}
