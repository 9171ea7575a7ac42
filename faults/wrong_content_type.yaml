description: The first tool call gets an HTML page with status 200.
faults:
  - kind: wrong_content_type
    when: {times: 1}
