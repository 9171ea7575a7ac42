description: A request goes on for 16 MiB, and is never whole.
faults:
  - kind: endless_request
    when: {times: 1}
