description: After a tool call, the server ignores EOF and SIGTERM for 10 minutes.
faults:
  - kind: refuse_exit
    when: {times: 1}
    duration: 10m
