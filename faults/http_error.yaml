description: The first tool call gets HTTP 500.
faults:
  - kind: http_error
    when: {times: 1}
    status: 500
