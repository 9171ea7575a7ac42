description: The client cancels a running call whose id is 0.
faults:
  - kind: cancel_id_zero
