description: The second tool answer is lost, and other answers are slow or come in pieces.
seed: 1
faults:
  - kind: lost_response
    when: {nth: 2}
  - kind: drip
    when: {method: "*", probability: 0.25, times: 3}
    duration: 200ms
  - kind: delay
    when: {method: "*", times: 10}
    duration: 100ms
    jitter: 80ms
