description: Every tool result lacks its structuredContent. Needs structured results.
faults:
  - kind: text_only
