description: The client closes the server's stdin right after a request.
faults:
  - kind: close_stdin
    during: request
