description: The first tool call needs more input for ever.
faults:
  - kind: input_loop
    when: {times: 1}
