description: The client gives each request the same id.
faults:
  - kind: same_id
