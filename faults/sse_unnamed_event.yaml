description: The first tool answer is an event without a name.
faults:
  - kind: sse_empty_event
    when: {times: 1}
    variant: unnamed
