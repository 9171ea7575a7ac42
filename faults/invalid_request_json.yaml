description: A request is not JSON.
faults:
  - kind: invalid_request_json
    when: {times: 1}
