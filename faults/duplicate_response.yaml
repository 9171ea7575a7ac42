description: The first tool answer comes twice.
faults:
  - kind: duplicate_response
    when: {times: 1}
