description: The first tool result also holds a resource link.
faults:
  - kind: extra_content
    when: {times: 1}
