description: The first tool answer holds bytes that are not UTF-8.
faults:
  - kind: invalid_utf8
    when: {times: 1}
