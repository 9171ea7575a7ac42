description: The first tool answer is flushed inside a character.
faults:
  - kind: split_writes
    when: {times: 1}
