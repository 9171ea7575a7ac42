description: The client closes its connections during its slowest call.
faults:
  - kind: disconnect
