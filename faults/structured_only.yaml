description: Every tool result is only in structuredContent. Needs structured results.
faults:
  - kind: structured_only
