description: The first tool call becomes a task. Needs a client that declares the tasks extension.
faults:
  - kind: as_task
    when: {times: 1}
