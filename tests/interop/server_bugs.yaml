# Public bugs that a client provokes in a server. Each was shown with a plain client first.
# The class Bug in server_bugs.py describes the keys and the placeholders.
- report: python-sdk 88
  client: Sends a cancellation for a request that has finished.
  effect: The server exits with status 1.
  package: mcp
  buggy: 1.2.1
  fixed: 1.3.0
  transport: stdio
  server: stdio
  scenario: cancel_finished
- report: python-sdk 612
  client: Closes stdin while no call is running.
  effect: The server keeps running.
  package: mcp
  buggy: 1.7.1
  fixed: 1.8.0
  transport: stdio
  server: stdio
  scenario: half_request
- report: python-sdk 822
  client: Sends a request with an unknown method.
  effect: The server exits with status 1.
  package: mcp
  buggy: 1.9.3
  fixed: 1.9.4
  transport: stdio
  server: stdio
  scenario: unknown_method
- report: python-sdk 967
  client: Ends an idle session with DELETE.
  effect: Every later request of every client gets HTTP 500.
  package: mcp
  buggy: 1.9.4
  fixed: 1.10.0
  transport: http
  server: http --port {port}
  scenario: reconnect
- report: python-sdk 841
  client: Ends its session with DELETE during a call.
  effect: Once the call ends, every request of every client gets HTTP 500.
  package: mcp
  buggy: 1.10.1
  fixed: 1.11.0
  transport: http
  server: http --port {port}
  scenario: delete_session
- report: python-sdk 1116
  client: Sends requests to a stateless server.
  effect: The server keeps about 55 KB for each request.
  package: mcp
  buggy: 1.11.0
  fixed: 1.12.0
  transport: http
  server: http --port {port} --stateless
  scenario: repeat_calls
- report: python-sdk 1152
  client: Cancels a running call.
  effect: The server exits with status 1.
  package: mcp
  buggy: 1.12.2
  fixed: 1.12.3
  transport: stdio
  server: stdio
  scenario: cancel_running
- report: python-sdk 1312
  client: Sends a ping before initialize.
  effect: The server answers with an error, where it must send an empty result.
  package: mcp
  buggy: 1.13.1
  fixed: 1.14.0
  transport: stdio
  server: stdio
  scenario: ping_first
- report: python-sdk 1478
  client: Lets a request overtake the notification initialized.
  effect: The server refuses the request with the error -32602.
  package: mcp
  buggy: 1.17.0
  fixed: 1.18.0
  transport: stdio
  server: stdio
  scenario: overtake_initialized
- report: python-sdk 2334
  client: Closes stdin during a call.
  effect: The server exits with a traceback and status 1.
  package: mcp
  buggy: 1.26.0
  fixed: 1.27.0
  transport: stdio
  server: stdio
  scenario: close_stdin
- report: python-sdk 2303
  client: Sends a line that is not UTF-8.
  effect: The server exits with status 1.
  package: mcp
  buggy: 1.26.0
  fixed: 1.27.0
  transport: stdio
  server: stdio
  scenario: invalid_request_utf8
- report: servers 3359
  client: Sends a line that is not JSON.
  effect: The server exits with status 1.
  package: mcp-server-fetch
  buggy: 2025.4.7 mcp==1.26.0
  fixed: 2026.6.4 mcp==1.26.0
  transport: stdio
  server: -m mcp_server_fetch --ignore-robots-txt
  calls: --tool fetch --tool-args url={site}/menu --tool-args raw=true
  scenario: invalid_request_json
- report: servers 4213
  client: Sends a line that is not JSON.
  effect: The server exits with status 1.
  package: mcp-server-git
  buggy: 2026.8.18 mcp==1.30.0
  fixed: 2026.10.10 mcp==1.30.0
  transport: stdio
  server: -m mcp_server_git
  calls: --tool git_log --tool-args repo_path={root} --tool-args max_count=1
  scenario: invalid_request_json
- report: python-sdk 3101
  client: Sends half the body of an initialize, and keeps the connection open.
  effect: No other client can begin a session until that connection closes.
  package: mcp
  buggy: 1.28.1
  fixed: 1.29.0
  transport: http
  server: http --port {port}
  scenario: half_initialize
- report: python-sdk 3228
  client: Sends initialize with a wrong Accept header, again and again.
  effect: The server keeps about 40 KB for each request that it refuses.
  package: mcp
  buggy: 1.29.1
  fixed: 1.30.0
  transport: http
  server: http --port {port}
  scenario: reconnect_refused
- report: python-sdk 1648
  client: Disconnects in the middle of a body.
  effect: An uncaught ClientDisconnect reaches the web server.
  package: mcp
  buggy: 2.3.0
  fixed: 2.4.0
  transport: sse
  server: sse --port {port}
  scenario: half_request
- report: python-sdk 2848
  client: Sends a request with an id, whose params are a string.
  effect: The server never answers it.
  package: mcp
  buggy: 2.3.0
  fixed: 2.4.0
  transport: stdio
  server: stdio
  scenario: invalid_request
- report: python-sdk 1945
  client: Sends an unknown session id.
  effect: The server answers with HTTP 400, so the client does not begin a new session.
  package: mcp
  buggy: 1.25.0
  fixed: 1.26.0
  transport: http
  server: http --port {port}
  scenario: unknown_session
- report: python-sdk 3300
  client: Begins a session and ends it with DELETE, again and again.
  effect: The server keeps about 4 KB for each session.
  package: mcp
  buggy: 2.1.1
  fixed: 2.2.0
  transport: http
  server: http --port {port}
  scenario: reconnect
  why_not: It keeps 4 KB for each session, and less than 25 KB is not counted as a leak.
- report: sparfenyuk/mcp-proxy 92
  client: Closes its event stream.
  effect: An uncaught TypeError reaches the web server.
  package: mcp-proxy
  buggy: 0.8.1
  fixed: 0.8.2
  as_of: "2025-07-06"
  transport: sse
  server: -m mcp_proxy --host 127.0.0.1 --port {port} {python} {ordinary}
  scenario: disconnect
  why_not: The fixed release also logs an uncaught exception if its client leaves during a call.
- report: typescript-sdk 820
  package: "@modelcontextprotocol/sdk"
  buggy: 1.17.0
  fixed: 1.17.1
  transport: http
  server: http {port} --stateless --shared
  client: Calls a tool while another client's call with the same id is running.
  effect: Gives the first client's answer to the second, and never answers the first.
  scenario: several_clients
  why_not: The fixed release still sends a call's progress to another client, so both fail.
- report: typescript-sdk 409
  package: "@modelcontextprotocol/sdk"
  buggy: 1.10.2
  fixed: 1.11.0
  transport: http
  server: http {port} --json
  client: Sends an unknown method, or an argument of the wrong type.
  effect: Never answers the request.
  scenario: unknown_method
- report: typescript-sdk 477
  package: "@modelcontextprotocol/sdk"
  buggy: 1.13.1
  fixed: 1.13.2
  transport: http
  server: http {port}
  client: Sends a request in a session that it has ended with DELETE.
  effect: Never answers, where 404 is required.
  scenario: delete_session
- report: typescript-sdk 1564
  package: "@modelcontextprotocol/sdk"
  buggy: 1.32.3
  fixed_package: "@modelcontextprotocol/server"
  fixed: 2.0.0 @modelcontextprotocol/node@2.0.0
  transport: stdio
  server: stdio
  client: Closes stdout during a call.
  effect: Dies of an uncaught EPIPE, with exit status 1.
  scenario: close_stdout
- report: typescript-sdk 2002
  package: "@modelcontextprotocol/server"
  buggy: 2.0.0 @modelcontextprotocol/node@2.0.0
  fixed: 2.1.0 @modelcontextprotocol/node@2.1.0
  transport: stdio
  server: stdio
  client: Closes stdin while the server's question is open.
  effect: Goes on running without its client.
  calls: --tool greet --tool-args greeting=Hello
  scenario: close_stdin_in_question
- report: typescript-sdk 2654
  package: "@modelcontextprotocol/server"
  buggy: 2.0.0 @modelcontextprotocol/node@2.0.0
  fixed: 2.1.0 @modelcontextprotocol/node@2.1.0
  transport: stdio
  server: stdio
  client: Cancels the running request with id 0.
  effect: Still answers it, which the revision 2026-07-28 forbids.
  scenario: cancel_id_zero
- report: supergateway 143
  package: npm:supergateway
  buggy: 3.4.3
  fixed: 4.0.0
  as_of: "2026-09-21"
  transport: http
  server: node_modules/supergateway/dist/index.js --stdio "node {ordinary} stdio" --port {port} --outputTransport streamableHttp --stateful
  client: Closes its connection during a call.
  effect: Dies of an unhandled rejection when the answer is ready.
  scenario: disconnect
- report: supergateway 112
  package: npm:supergateway
  buggy: 3.4.3
  fixed: 4.0.0
  as_of: "2026-09-21"
  transport: sse
  server: node_modules/supergateway/dist/index.js --stdio "node {ordinary} stdio" --port {port} --outputTransport sse
  client: Closes its stream and connects again.
  effect: Dies of an unhandled rejection.
  scenario: disconnect
- report: supergateway 108
  package: npm:supergateway
  buggy: 3.4.3
  fixed: 4.0.0
  as_of: "2026-09-21"
  transport: http
  server: node_modules/supergateway/dist/index.js --stdio "node {ordinary} stdio" --port {port} --outputTransport streamableHttp
  client: Sends stateless requests.
  effect: Keeps two processes and three descriptors for each request.
  scenario: repeat_calls
- report: supergateway 123
  package: npm:supergateway
  buggy: 3.4.3
  fixed: 4.0.0
  as_of: "2026-09-21"
  transport: http
  server: node_modules/supergateway/dist/index.js --stdio "node {ordinary} stdio" --port {port} --outputTransport streamableHttp --stateful
  client: Sends the id of a session that has ended.
  effect: Answers 400, where 404 is required.
  scenario: unknown_session
- report: supergateway 126
  package: npm:supergateway
  buggy: 3.4.3
  fixed: 4.0.0
  as_of: "2026-09-21"
  transport: http
  server: node_modules/supergateway/dist/index.js --stdio "node {ordinary} stdio" --port {port} --outputTransport streamableHttp --stateful
  client: Opens its GET stream again while the old one still seems open.
  effect: Ends the session, so that later good requests get 400.
  scenario: second_stream
- report: mcp-proxy commit dc1db10
  package: npm:mcp-proxy
  buggy: 5.1.0
  fixed: 5.1.1
  as_of: "2025-06-18"
  transport: http
  server: node_modules/.bin/mcp-proxy --port {port} node {ordinary} stdio
  client: Sends a session id that the server does not know.
  effect: Answers 400, not the 404 that tells a client to start anew.
  scenario: unknown_session
- report: mcp-proxy 72
  package: npm:mcp-proxy
  buggy: 6.5.4
  fixed: 6.5.5
  transport: http
  server: node_modules/.bin/mcp-proxy --port {port} -- node {ordinary} stdio
  client: Opens a session, gets a large answer and sends DELETE, again and again.
  effect: Keeps every answer of every closed session in memory.
  calls: --tool echo --tool-args text=0123456789 --tool-args repeat=50000
  scenario: reconnect
- report: servers 3234
  package: "@modelcontextprotocol/server-everything"
  buggy: 2026.1.14
  fixed: 2026.1.26
  as_of: "2026-01-28"
  transport: http
  server: node_modules/@modelcontextprotocol/server-everything/dist/index.js streamableHttp
  client: Declares the roots capability, and sends DELETE right after the handshake.
  effect: Dies of an unhandled rejection in a leftover timer.
  calls: --tool trigger-long-running-operation --tool-args duration=1 --tool-args steps=4
  scenario: reconnect
- report: servers 1884
  package: "@modelcontextprotocol/server-everything"
  buggy: 2025.5.12
  fixed: 2025.7.1
  as_of: "2025-07-02"
  transport: sse
  server: node_modules/@modelcontextprotocol/server-everything/dist/sse.js
  client: Sends a request after a second client has connected.
  effect: Gives the answer to the second client.
  calls: --tool longRunningOperation --tool-args duration=1 --tool-args steps=4
  scenario: several_clients
- report: servers 3121
  package: "@modelcontextprotocol/server-everything"
  buggy: 2025.12.18
  fixed: 2026.1.14
  as_of: "2026-01-28"
  transport: stdio
  server: node_modules/@modelcontextprotocol/server-everything/dist/index.js stdio
  client: Closes stdin.
  effect: Goes on running without its client.
  calls: --tool echo --tool-args message=Hello
  scenario: close_stdin_at_once
