description: The client ends its session right after a request.
faults:
  - kind: delete_session
    during: request
