description: The first tool call gets HTTP 429, and is to wait 1 s.
faults:
  - kind: rate_limit
    when: {times: 1}
    retry_after: 1s
