description: The server gains a tool during the first tool call, and says so. A stateless client must subscribe.
faults:
  - kind: tools_changed
    when: {times: 1}
