description: The idle GET stream breaks during a slow tool call. Needs a client that listens.
faults:
  - kind: sse_flap
    when: {method: GET, times: 1}
    variant: idle_reset
    duration: 300ms
  - kind: delay
    when: {times: 1}
    duration: 700ms
