description: The first tool call runs, but the connection drops before its answer.
faults:
  - kind: lost_response
    when: {times: 1}
