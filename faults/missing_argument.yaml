description: A call lacks a required argument.
faults:
  - kind: missing_argument
