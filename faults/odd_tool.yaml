description: The first tool list holds a tool with no description and no properties.
faults:
  - kind: odd_tool
    when: {times: 1}
