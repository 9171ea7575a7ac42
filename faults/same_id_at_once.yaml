description: Requests with the same id are under way at once.
faults:
  - kind: same_id_at_once
