description: The stream of the first tool call ends before its result.
faults:
  - kind: stream_cut
    when: {times: 1}
    variant: end
