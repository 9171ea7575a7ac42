description: The first tool answer is 16 MiB.
faults:
  - kind: oversized
    when: {times: 1}
    size: 16MiB
