description: The first tool answer runs to 16 MiB and never ends.
faults:
  - kind: endless_line
    when: {times: 1}
    size: 16MiB
