description: The first tool call gets a result with isError.
faults:
  - kind: tool_error
    when: {times: 1}
