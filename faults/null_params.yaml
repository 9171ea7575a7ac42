description: A request has null as its params.
faults:
  - kind: null_params
    when: {times: 1}
