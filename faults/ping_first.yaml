description: The client pings before initialize.
faults:
  - kind: ping_first
