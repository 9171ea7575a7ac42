description: The client closes the server's stdout before an answer.
faults:
  - kind: close_stdout
    during: request
