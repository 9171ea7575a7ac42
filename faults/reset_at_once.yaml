description: The client resets its connections right after a request.
faults:
  - kind: reset_connection
    during: request
