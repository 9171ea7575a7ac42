description: Only half of an initialize comes.
faults:
  - kind: half_request
    when: {method: initialize}
