description: The client closes its connections instead of answering the server's question.
faults:
  - kind: disconnect
    during: question
