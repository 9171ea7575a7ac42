description: An older server never answers server/discover.
faults:
  - kind: hang
    when: {method: server/discover}
