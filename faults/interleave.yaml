description: A notification just before a tool answer. Needs a call that asks for progress or logs.
faults:
  - kind: interleave
    when: {times: 1}
