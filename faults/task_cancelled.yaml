description: The first tool call becomes a task that the server cancels. Needs the tasks extension.
faults:
  - kind: as_task
    when: {times: 1}
    variant: cancelled
