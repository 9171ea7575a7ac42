description: The first tool list holds a tool whose argument has a list of types.
faults:
  - kind: odd_tool
    when: {times: 1}
    variant: union
