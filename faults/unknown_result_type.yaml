description: The first tool result has a resultType that no client knows.
faults:
  - kind: unknown_result_type
    when: {times: 1}
