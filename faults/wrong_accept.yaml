description: A request has the wrong Accept header.
faults:
  - kind: wrong_accept
    when: {times: 1}
