description: Comments and an empty event before the first tool answer.
faults:
  - kind: sse_empty_event
    when: {times: 1}
