description: The client opens its GET stream again, while the first still seems open.
faults:
  - kind: second_stream
    when: {times: 1}
