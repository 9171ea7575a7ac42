description: The first tool answer is an event that holds a raw U+2028.
faults:
  - kind: unicode_separator
    when: {times: 1}
    as_event: true
