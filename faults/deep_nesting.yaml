description: The first tool result is nested 10,000 deep.
faults:
  - kind: deep_nesting
    when: {times: 1}
    depth: 10000
