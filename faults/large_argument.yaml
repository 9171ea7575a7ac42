description: An argument has 1 MiB of text.
faults:
  - kind: large_argument
