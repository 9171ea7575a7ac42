description: The user declines the server's question.
faults:
  - kind: decline_question
