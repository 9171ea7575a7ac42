description: Every tool result lacks its structuredContent, and even {} would fit its schema.
faults:
  - kind: loose_output_schema
  - kind: text_only
