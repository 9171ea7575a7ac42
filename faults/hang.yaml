description: The first tool call is never answered.
faults:
  - kind: hang
    when: {times: 1}
