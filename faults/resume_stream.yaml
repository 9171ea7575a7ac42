description: The client loses the response of a running call, and resumes it.
faults:
  - kind: resume_stream
