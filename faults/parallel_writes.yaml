description: The client makes a write several times at once, and reads the data back.
faults:
  - kind: parallel_writes
