description: The first tool list holds a tool whose schema refers to itself.
faults:
  - kind: odd_tool
    when: {times: 1}
    variant: recursive
