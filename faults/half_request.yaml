description: Only half of a call comes.
faults:
  - kind: half_request
    when: {times: 1}
