description: The first tool result also holds an image.
faults:
  - kind: extra_content
    when: {times: 1}
    variant: image
