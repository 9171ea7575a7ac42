description: A request has a method that no server knows.
faults:
  - kind: unknown_method
    when: {times: 1}
