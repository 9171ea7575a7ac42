description: An argument has the wrong type.
faults:
  - kind: wrong_argument_type
