description: A tool result breaks the tool's output schema. Needs a tool that has one.
faults:
  - kind: output_schema_mismatch
    when: {times: 1}
