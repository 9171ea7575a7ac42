description: The first tool answer takes 1 s.
faults:
  - kind: delay
    when: {times: 1}
    duration: 1s
