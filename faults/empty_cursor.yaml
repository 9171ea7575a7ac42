description: A list comes in pages, and its first cursor is an empty string. Needs a list of two or more.
faults:
  - kind: paginate
    when: {times: 1}
    empty_cursor: true
