description: A request fails validation.
faults:
  - kind: invalid_request
    when: {times: 1}
