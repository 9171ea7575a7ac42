description: The client ends its session during its slowest call.
faults:
  - kind: delete_session
