# Bugs in Python servers that a client provokes. Each was shown with a plain client.
# `server` holds the arguments of servers/ordinary.py, or those of Python if they begin with -m.
# {ordinary} is that program, and {python} is the interpreter of the release.
- report: python-sdk 88
  client: Sends a cancellation for a request that has finished.
  effect: The server exits with status 1.
  package: mcp
  buggy: 1.2.1
  fixed: 1.3.0
  transport: stdio
  server: stdio
  tool: slow
  tool_args: {seconds: 1}
- report: python-sdk 612
  client: Closes stdin while no call is running.
  effect: The server keeps running.
  package: mcp
  buggy: 1.7.1
  fixed: 1.8.0
  transport: stdio
  server: stdio
  tool: slow
  tool_args: {seconds: 1}
- report: python-sdk 822
  client: Sends a request with an unknown method.
  effect: The server exits with status 1.
  package: mcp
  buggy: 1.9.3
  fixed: 1.9.4
  transport: stdio
  server: stdio
  tool: slow
  tool_args: {seconds: 1}
- report: python-sdk 967
  client: Ends an idle session with DELETE.
  effect: Every later request of every client gets HTTP 500.
  package: mcp
  buggy: 1.9.4
  fixed: 1.10.0
  transport: http
  server: http --port {port}
  tool: slow
  tool_args: {seconds: 1}
- report: python-sdk 841
  client: Ends its session with DELETE during a call.
  effect: Once the call ends, every request of every client gets HTTP 500.
  package: mcp
  buggy: 1.10.1
  fixed: 1.11.0
  transport: http
  server: http --port {port}
  tool: slow
  tool_args: {seconds: 1}
- report: python-sdk 1116
  client: Sends requests to a stateless server.
  effect: The server keeps about 55 KB for each request.
  package: mcp
  buggy: 1.11.0
  fixed: 1.12.0
  transport: http
  server: http --port {port} --stateless
  tool: slow
  tool_args: {seconds: 1}
- report: python-sdk 1152
  client: Cancels a running call.
  effect: The server exits with status 1.
  package: mcp
  buggy: 1.12.2
  fixed: 1.12.3
  transport: stdio
  server: stdio
  tool: slow
  tool_args: {seconds: 1}
- report: python-sdk 1312
  client: Sends a ping before initialize.
  effect: The server answers with an error, where it must send an empty result.
  package: mcp
  buggy: 1.13.1
  fixed: 1.14.0
  transport: stdio
  server: stdio
  tool: slow
  tool_args: {seconds: 1}
- report: python-sdk 1478
  client: Lets a request overtake the notification initialized.
  effect: The server refuses the request with the error -32602.
  package: mcp
  buggy: 1.17.0
  fixed: 1.18.0
  transport: stdio
  server: stdio
  tool: slow
  tool_args: {seconds: 1}
- report: python-sdk 2334
  client: Closes stdin during a call.
  effect: The server exits with a traceback and status 1.
  package: mcp
  buggy: 1.26.0
  fixed: 1.27.0
  transport: stdio
  server: stdio
  tool: slow
  tool_args: {seconds: 1}
- report: python-sdk 2303
  client: Sends a line that is not UTF-8.
  effect: The server exits with status 1.
  package: mcp
  buggy: 1.26.0
  fixed: 1.27.0
  transport: stdio
  server: stdio
  tool: slow
  tool_args: {seconds: 1}
- report: servers 3359
  client: Sends a line that is not JSON.
  effect: The server exits with status 1.
  package: mcp-server-fetch
  buggy: 2025.4.7 mcp==1.26.0
  fixed: 2026.6.4 mcp==1.26.0
  transport: stdio
  server: -m mcp_server_fetch
- report: servers 4213
  client: Sends a line that is not JSON.
  effect: The server exits with status 1.
  package: mcp-server-git
  buggy: 2026.8.18 mcp==1.30.0
  fixed: 2026.10.10 mcp==1.30.0
  transport: stdio
  server: -m mcp_server_git
- report: python-sdk 3101
  client: Sends half the body of an initialize, and keeps the connection open.
  effect: No other client can begin a session until that connection closes.
  package: mcp
  buggy: 1.28.1
  fixed: 1.29.0
  transport: http
  server: http --port {port}
  tool: slow
  tool_args: {seconds: 1}
- report: python-sdk 3228
  client: Sends initialize with a wrong Accept header, again and again.
  effect: The server keeps about 40 KB for each request that it refuses.
  package: mcp
  buggy: 1.29.1
  fixed: 1.30.0
  transport: http
  server: http --port {port}
  tool: slow
  tool_args: {seconds: 1}
- report: python-sdk 1648
  client: Disconnects in the middle of a body.
  effect: An uncaught ClientDisconnect reaches the web server.
  package: mcp
  buggy: 2.3.0
  fixed: 2.4.0
  transport: sse
  server: sse --port {port}
  tool: slow
  tool_args: {seconds: 1}
- report: python-sdk 2848
  client: Sends a request with an id, whose params are a string.
  effect: The server never answers it.
  package: mcp
  buggy: 2.3.0
  fixed: 2.4.0
  transport: stdio
  server: stdio
  tool: slow
  tool_args: {seconds: 1}
- report: python-sdk 1945
  client: Sends an unknown session id.
  effect: The server answers with HTTP 400, so the client does not begin a new session.
  package: mcp
  buggy: 1.25.0
  fixed: 1.26.0
  transport: http
  server: http --port {port}
  tool: slow
  tool_args: {seconds: 1}
- report: python-sdk 3300
  client: Begins a session and ends it with DELETE, again and again.
  effect: The server keeps about 4 KB for each session.
  package: mcp
  buggy: 2.1.1
  fixed: 2.2.0
  transport: http
  server: http --port {port}
  tool: slow
  tool_args: {seconds: 1}
- report: sparfenyuk/mcp-proxy 92
  client: Closes its event stream.
  effect: An uncaught TypeError reaches the web server.
  package: mcp-proxy
  buggy: 0.8.1
  fixed: 0.8.2
  as_of: "2025-07-06"
  transport: sse
  server: -m mcp_proxy --host 127.0.0.1 --port {port} {python} {ordinary}
  tool: slow
  tool_args: {seconds: 1}
