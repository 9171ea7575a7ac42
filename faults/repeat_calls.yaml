description: The client repeats each quick read, to show a leak.
faults:
  - kind: repeat_calls
