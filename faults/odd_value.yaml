description: The first tool result holds an integer above 2^53.
faults:
  - kind: odd_value
    when: {times: 1}
    variant: big_integer
