description: The first tool result holds half of a surrogate pair.
faults:
  - kind: odd_value
    when: {times: 1}
    variant: lone_surrogate
