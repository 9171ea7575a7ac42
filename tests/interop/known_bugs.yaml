# The reports that known_bugs.py tries. Its class Bug describes the keys.
- report: python-sdk 396
  server: Exits during a call
  package: mcp
  buggy: 1.9.1
  fixed: 1.9.2
  transport: stdio
  scenario: crash
- report: python-sdk 1577
  server: Ends a call's stream with no answer
  package: mcp
  buggy: 1.30.0
  fixed: 2.0.0
  transport: http
  scenario: stream_cut
- report: python-sdk 2110
  server: Answers one POST with HTTP 500
  package: mcp
  buggy: 1.30.0
  fixed: 2.0.0
  transport: http
  scenario: http_error
- report: fastmcp 2595
  server: Answers a POST with HTTP 401
  package: fastmcp
  buggy: 2.14.7 mcp==1.30.0
  fixed: 3.0.0 mcp==1.30.0
  transport: http
  scenario: auth_expired  # Under http_error, the fixed release still has python-sdk 2110.
- report: python-sdk 1720
  server: Gives a numeric id back as a string
  package: mcp
  buggy: 1.23.3
  fixed: 1.24.0
  transport: http
  scenario: string_id
- report: python-sdk 1144
  server: Sends an answer that is not JSON
  package: mcp
  buggy: 1.30.0
  fixed: 2.0.0
  transport: http
  scenario: invalid_json
- report: python-sdk 1672
  server: Sends an SSE event with no data
  package: mcp
  buggy: 1.22.0
  fixed: 1.23.0
  transport: http
  scenario: sse_primed_event
- report: fastmcp 5025
  server: Gives an empty cursor
  package: fastmcp
  buggy: 4.0.3
  fixed: 4.0.4
  transport: stdio
  scenario: empty_cursor
- report: typescript-sdk 2239
  server: Writes a line that never ends
  package: "@modelcontextprotocol/sdk"
  buggy: 1.29.0
  fixed: 1.30.0
  transport: stdio
  scenario: endless_line
  why_not: The specification sets no limit on a line, so a client may read one until its timeout.
- report: python-sdk 2005
  server: Answers with a web page
  package: mcp
  buggy: 1.30.0
  fixed: 2.0.0
  transport: http
  scenario: wrong_content_type
- report: python-sdk 3047
  server: Answers a request with HTTP 202
  package: mcp
  buggy: 1.30.0
  fixed: 2.0.0
  transport: http
  scenario: http_accepted
- report: python-sdk 2454
  server: Sends bytes that are not UTF-8
  package: mcp
  buggy: 2.3.0
  fixed: 2.4.0
  transport: stdio
  scenario: invalid_utf8
- report: python-sdk 1356
  server: Sends a raw U+2028 in an event
  package: mcp
  buggy: 1.30.0 httpx-sse==0.4.1
  fixed: 1.30.0 httpx-sse==0.4.2
  transport: http
  scenario: sse_unicode_separator
- report: python-sdk 680
  server: Sends a request during a call
  package: mcp
  buggy: 1.8.0
  fixed: 1.8.1
  transport: http
  scenario: server_ping
- report: python-sdk 822
  server: Sends a request that the client does not know
  package: mcp
  buggy: 1.9.3
  fixed: 1.9.4
  transport: stdio
  scenario: unknown_request
- report: python-sdk 1044
  server: Ignores EOF and SIGTERM
  package: mcp
  buggy: 1.10.1
  fixed: 1.11.0
  transport: stdio
  scenario: refuse_exit
- report: python-sdk 3223
  server: Adds fields of a later revision
  package: mcp
  buggy: 2.0.1
  fixed: 2.1.0
  transport: stdio
  scenario: extra_fields
- report: fastmcp 3411
  server: Gives a new cursor for ever
  package: fastmcp
  buggy: 3.1.1 mcp==1.30.0
  fixed: 3.2.0 mcp==1.30.0
  transport: stdio
  scenario: endless_pages
- report: typescript-sdk 1200
  server: Ignores EOF and SIGTERM
  package: "@modelcontextprotocol/sdk"
  buggy: 1.23.1
  fixed: 1.24.0
  transport: stdio
  scenario: refuse_exit
- report: typescript-sdk 1184
  server: Sends an SSE event with no data
  package: "@modelcontextprotocol/sdk"
  buggy: 1.23.1
  fixed: 1.24.0
  transport: http
  scenario: sse_primed_event
- report: typescript-sdk 1191
  server: Gives the events of an answer ids
  package: "@modelcontextprotocol/sdk"
  buggy: 1.23.1
  fixed: 1.24.0
  transport: http
  scenario: sse_empty_event
  why_not: Its needless reconnection after an answer breaks no MUST, and changes no output.
- report: typescript-sdk 2668
  server: Does not answer initialize
  package: "@modelcontextprotocol/client"
  buggy: 2.0.0
  fixed: 2.1.0
  transport: stdio
  scenario: initialize_hang
- report: vercel/ai 6282
  server: Sends a ping
  package: "@ai-sdk/mcp"
  buggy: 1.0.44 zod@4
  fixed: 1.0.45 zod@4
  transport: stdio
  scenario: server_ping
- report: vercel/ai 15128
  server: Agrees to an older revision
  package: "@ai-sdk/mcp"
  buggy: 1.0.41 zod@4
  fixed: 1.0.42 zod@4
  transport: http
  scenario: older_version
- report: vercel/ai 16093
  server: Sends an event without a name
  package: "@ai-sdk/mcp"
  buggy: 1.0.50 zod@4
  fixed: 1.0.51 zod@4
  transport: http
  scenario: sse_unnamed_event
- report: vercel/ai 16541
  server: Resets the idle GET stream
  package: "@ai-sdk/mcp"
  buggy: 2.0.7 zod@4
  fixed: 2.0.8 zod@4
  transport: http
  scenario: idle_stream_reset
- report: vercel/ai 19205
  server: Answers one POST with HTTP 500
  package: "@ai-sdk/mcp"
  buggy: 1.0.71 zod@4
  fixed: 1.0.72 zod@4
  transport: sse
  scenario: http_error
- report: vercel/ai 19240
  server: Lists its tools in pages
  package: "@ai-sdk/mcp"
  buggy: 2.0.36 zod@4
  fixed: 2.0.37 zod@4
  transport: stdio
  scenario: paginate
- report: vercel/ai 14928
  server: Puts a resource link in a result
  package: "@ai-sdk/mcp"
  buggy: 1.0.39 zod@4
  fixed: 1.0.40 zod@4
  transport: stdio
  scenario: extra_content
- report: microsoft/agent-framework 4940
  server: Does not know ping
  package: agent-framework-core
  buggy: 1.5.0 mcp
  fixed: 1.6.0 mcp
  as_of: 2026-05-25
  transport: http
  scenario: ping_unsupported
- report: microsoft/agent-framework 3313
  server: Gives a result only as structured content
  package: agent-framework-core
  buggy: 1.8.1 mcp
  fixed: 1.9.0 mcp
  as_of: 2026-06-20
  transport: stdio
  scenario: structured_only
- report: agno-agi/agno 8695
  server: Gives a result only as structured content
  package: agno
  buggy: 2.7.2 mcp
  fixed: 2.7.3 mcp
  as_of: 2026-07-16
  transport: stdio
  scenario: structured_only
- report: pydantic/pydantic-ai 2742
  server: Gives a result only as structured content
  package: pydantic-ai-slim
  buggy: 1.0.11 mcp
  fixed: 1.0.12 mcp
  as_of: 2025-10-02
  transport: stdio
  scenario: structured_only
- report: mastra-ai/mastra 13469
  server: Leaves the structured content out
  package: "@mastra/mcp"
  # Later SDKs compile every output schema, and fail such a call before Mastra sees its result.
  buggy: 1.0.1 @modelcontextprotocol/sdk@1.17.5
  fixed: 1.0.2 @modelcontextprotocol/sdk@1.17.5
  as_of: 2026-02-27
  transport: stdio
  scenario: loose_text_only
- report: mastra-ai/mastra 10660
  server: Forgets the session, with HTTP 400
  package: "@mastra/mcp"
  buggy: 0.14.4
  fixed: 0.14.5
  as_of: 2025-12-11
  transport: http
  scenario: session_lost_400
  records: true  # It sends its timeout as a parameter of tools/list.
- report: mastra-ai/mastra 15341
  server: Lists a tool whose schema refers to itself
  package: "@mastra/mcp"
  buggy: 1.5.0
  fixed: 1.5.1
  as_of: 2026-04-24
  transport: stdio
  scenario: recursive_schema
- report: openai/openai-agents-python 4085
  server: Lists its tools in pages
  package: openai-agents
  buggy: 0.19.2
  fixed: 0.19.3
  as_of: 2026-08-05
  transport: stdio
  scenario: paginate
- report: langchain-ai/langchain-mcp-adapters 153
  server: Lists its tools in pages
  package: langchain-mcp-adapters
  buggy: 0.1.4
  fixed: 0.1.6
  as_of: 2025-06-07
  transport: stdio
  scenario: paginate
