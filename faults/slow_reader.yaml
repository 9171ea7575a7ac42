description: The client stops reading for a while.
faults:
  - kind: slow_reader
    when: {times: 1}
