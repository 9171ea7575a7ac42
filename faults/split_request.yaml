description: A request comes in small pieces.
faults:
  - kind: split_request
    when: {times: 1}
