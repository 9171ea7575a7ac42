description: The listening stream closes at once, every time. Needs a client that listens.
faults:
  - kind: sse_flap
