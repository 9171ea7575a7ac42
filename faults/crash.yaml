description: The server dies on the first tool call.
faults:
  - kind: crash
    when: {times: 1}
