description: The client never answers the server's question.
faults:
  - kind: ignore_question
    when: {times: 1}
