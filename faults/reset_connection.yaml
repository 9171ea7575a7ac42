description: The client resets its connections during its slowest call.
faults:
  - kind: reset_connection
