description: Each result that may be cached stays fresh for 30 days.
faults:
  - kind: cache_ttl
