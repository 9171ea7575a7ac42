description: The first tool answer ends in CR LF.
faults:
  - kind: crlf
    when: {times: 1}
