description: The first tool answer comes a few bytes at a time.
faults:
  - kind: drip
    when: {times: 1}
    duration: 500ms
