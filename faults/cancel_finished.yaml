description: The client cancels a call that has just been answered.
faults:
  - kind: cancel_finished
    when: {times: 1}
