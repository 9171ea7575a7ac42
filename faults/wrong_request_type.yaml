description: A request has the wrong Content-Type.
faults:
  - kind: wrong_request_type
    when: {times: 1}
