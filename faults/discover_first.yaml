description: The client sends server/discover before initialize.
faults:
  - kind: discover_first
