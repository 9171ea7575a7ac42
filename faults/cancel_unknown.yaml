description: The client cancels requests that it never sent.
faults:
  - kind: cancel_unknown
    when: {times: 1}
