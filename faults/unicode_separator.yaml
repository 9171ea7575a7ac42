description: The first tool answer holds a raw U+2028.
faults:
  - kind: unicode_separator
    when: {times: 1}
