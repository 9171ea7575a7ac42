description: The first tool call gets HTTP 202, and no answer.
faults:
  - kind: wrong_content_type
    when: {times: 1}
    variant: accepted
