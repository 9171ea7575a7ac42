description: The first tool result has none of its fields.
faults:
  - kind: bad_result
    when: {times: 1}
