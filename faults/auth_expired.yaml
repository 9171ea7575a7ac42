description: The first tool call gets HTTP 401 for an expired token.
faults:
  - kind: auth_expired
    when: {times: 1}
