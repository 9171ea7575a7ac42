description: The first tool answer comes only after the client has cancelled. Needs a client that cancels.
faults:
  - kind: late_response
    when: {times: 1}
