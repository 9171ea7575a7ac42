description: The first tool list holds a tool with an invalid x-mcp-header.
faults:
  - kind: bad_header_name
    when: {times: 1}
