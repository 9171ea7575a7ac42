description: A request is not UTF-8.
faults:
  - kind: invalid_request_utf8
    when: {times: 1}
