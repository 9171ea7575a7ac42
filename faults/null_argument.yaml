description: Optional arguments are null.
faults:
  - kind: null_argument
