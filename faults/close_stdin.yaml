description: The client closes the server's stdin during its slowest call.
faults:
  - kind: close_stdin
