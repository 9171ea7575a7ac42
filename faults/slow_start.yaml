description: The first request takes 2 s, and the next two are slow too.
faults:
  - kind: delay
    when: {method: "*", nth: 1}
    duration: 2s
  - kind: delay
    when: {method: "*", times: 2}
    duration: 300ms
