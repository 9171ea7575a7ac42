description: The first tool result is nested 250 deep.
faults:
  - kind: deep_nesting
    when: {times: 1}
    depth: 250
