description: Requests have fields that the server does not know.
faults:
  - kind: unknown_fields
