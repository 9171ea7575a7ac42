description: Concurrent tool calls are answered in reverse. Needs concurrent calls.
faults:
  - kind: out_of_order
    when: {times: 3}
    duration: 200ms
