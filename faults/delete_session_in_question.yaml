description: The client ends its session instead of answering the server's question.
faults:
  - kind: delete_session
    during: question
