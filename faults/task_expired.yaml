description: The first tool call becomes a task that the server forgets. Needs the tasks extension.
faults:
  - kind: as_task
    when: {times: 1}
    variant: expired
