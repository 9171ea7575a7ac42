description: 1 MiB on stderr before the first tool answer.
faults:
  - kind: stderr_flood
    when: {times: 1}
    size: 1MiB
