description: The client cancels calls at every moment from their start to their end.
faults:
  - kind: cancel_racing
    when: {times: 1}
