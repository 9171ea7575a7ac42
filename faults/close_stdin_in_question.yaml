description: The client closes the server's stdin instead of answering its question.
faults:
  - kind: close_stdin
    during: question
