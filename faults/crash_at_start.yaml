description: The server dies on the first request of all.
faults:
  - kind: crash
    when: {method: "*", times: 1}
