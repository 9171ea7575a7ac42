description: Every output schema names its dialect, and requires no property.
faults:
  - kind: loose_output_schema
