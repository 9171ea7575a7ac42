description: The first list has a next page for ever, each under a new cursor.
faults:
  - kind: pagination_loop
    when: {times: 1}
    new_cursors: true
