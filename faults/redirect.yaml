description: The first tool call is redirected with HTTP 307.
faults:
  - kind: redirect
    when: {times: 1}
