description: The client closes its connections right after a request.
faults:
  - kind: disconnect
    during: request
