description: Clients go away without ending their sessions.
faults:
  - kind: abandon_sessions
    when: {times: 1}
