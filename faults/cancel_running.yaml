description: The client cancels its slowest call while it runs.
faults:
  - kind: cancel_running
