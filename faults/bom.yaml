description: A byte order mark before the first tool answer.
faults:
  - kind: bom
    when: {times: 1}
