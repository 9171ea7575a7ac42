description: An event with an id and no data before the first tool answer, in any revision.
faults:
  - kind: sse_empty_event
    when: {times: 1}
    variant: primed
