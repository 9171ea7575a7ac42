description: Every tool result lacks its structuredContent, and even {} would fit its schema.
faults:
  - kind: loose_output_schema
    closed: true
  - kind: text_only
