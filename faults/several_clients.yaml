description: Several clients make calls at once, with the same id.
faults:
  - kind: several_clients
