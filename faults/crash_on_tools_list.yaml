description: The server dies when its tools are first listed.
faults:
  - kind: crash
    when: {method: tools/list, times: 1}
