description: A list comes one item to a page. Needs a list of two or more.
faults:
  - kind: paginate
    when: {times: 1}
    page_size: 1
