description: The first list has a next page for ever.
faults:
  - kind: pagination_loop
    when: {times: 1}
