description: The first tool answer has an unknown id.
faults:
  - kind: wrong_id
    when: {times: 1}
    variant: unknown
