description: The client closes its connections right after initialize.
faults:
  - kind: disconnect
    during: request
    when: {method: initialize}
