description: The first initialize is never answered.
faults:
  - kind: hang
    when: {method: initialize, times: 1}
