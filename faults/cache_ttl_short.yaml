description: Each result that may be cached stays fresh for 1 ms.
faults:
  - kind: cache_ttl
    ttl: 1ms
