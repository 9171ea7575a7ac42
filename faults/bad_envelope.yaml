description: The first tool answer has the wrong JSON-RPC version.
faults:
  - kind: bad_envelope
    when: {times: 1}
    variant: version
