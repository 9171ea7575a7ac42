description: The first tool list holds a tool with an invalid schema.
faults:
  - kind: bad_tool_schema
    when: {times: 1}
