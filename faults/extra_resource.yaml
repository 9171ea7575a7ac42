description: The first tool result also holds an embedded resource.
faults:
  - kind: extra_content
    when: {times: 1}
    variant: resource
