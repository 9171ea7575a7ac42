description: The client makes each call several times at once.
faults:
  - kind: parallel_calls
