description: An argument is outside its bounds.
faults:
  - kind: argument_out_of_bounds
