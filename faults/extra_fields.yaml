description: Every tool list and tool result has fields that its revision does not define.
faults:
  - kind: extra_fields
