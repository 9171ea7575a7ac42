description: The first tool answer is cut in half.
faults:
  - kind: invalid_json
    when: {times: 1}
    variant: cut
