description: A log line on stdout before the first tool answer.
faults:
  - kind: stdout_noise
    when: {times: 1}
