- id: mcp-replay-scrub
  name: no secrets in MCP cassettes
  entry: mcp-replay scrub --check
  language: python
  files: (^|/)cassettes/.*\.jsonl$
