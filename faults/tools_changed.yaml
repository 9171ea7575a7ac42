description: The server gains a tool during the first tool call, and says so.
faults:
  - kind: tools_changed
    when: {times: 1}
