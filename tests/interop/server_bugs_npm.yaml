# Pairs of a buggy and a fixed npm release, in which a client provokes the bug in a server.
#
# `server` is split as a shell would. If it begins with node_modules/, it is a packaged server's entry
# script and arguments; preload servers/loopback_port.js, and give the port in PORT too. Otherwise
# it is the arguments of servers/ordinary.js. {ordinary} is that program on the current release of
# @modelcontextprotocol/sdk, for a gateway to wrap.
- report: typescript-sdk 820
  package: "@modelcontextprotocol/sdk"
  buggy: 1.17.0
  fixed: 1.17.1
  transport: http
  server: http {port} --stateless --shared
  client: Calls a tool while another client's call with the same id is running.
  effect: Gives the first client's answer to the second, and never answers the first.
  tool: slow
  tool_args: {seconds: 1}
- report: typescript-sdk 409
  package: "@modelcontextprotocol/sdk"
  buggy: 1.10.2
  fixed: 1.11.0
  transport: http
  server: http {port} --json
  client: Sends an unknown method, or an argument of the wrong type.
  effect: Never answers the request.
  tool: slow
  tool_args: {seconds: 1}
- report: typescript-sdk 477
  package: "@modelcontextprotocol/sdk"
  buggy: 1.13.1
  fixed: 1.13.2
  transport: http
  server: http {port}
  client: Sends a request in a session that it has ended with DELETE.
  effect: Never answers, where 404 is required.
  tool: slow
  tool_args: {seconds: 1}
- report: typescript-sdk 1564
  package: "@modelcontextprotocol/sdk"
  buggy: 1.32.3
  fixed_package: "@modelcontextprotocol/server"
  fixed: 2.0.0 @modelcontextprotocol/node@2.0.0
  transport: stdio
  server: stdio
  client: Closes stdout during a call.
  effect: Dies of an uncaught EPIPE, with exit status 1.
  tool: slow
  tool_args: {seconds: 1}
- report: typescript-sdk 2002
  package: "@modelcontextprotocol/server"
  buggy: 2.0.0 @modelcontextprotocol/node@2.0.0
  fixed: 2.1.0 @modelcontextprotocol/node@2.1.0
  transport: stdio
  server: stdio
  client: Closes stdin while the server's question is open.
  effect: Goes on running without its client.
  tool: greet
  tool_args: {greeting: Hello}
- report: typescript-sdk 2654
  package: "@modelcontextprotocol/server"
  buggy: 2.0.0 @modelcontextprotocol/node@2.0.0
  fixed: 2.1.0 @modelcontextprotocol/node@2.1.0
  transport: stdio
  server: stdio
  client: Cancels the running request with id 0.
  effect: Still answers it, which the revision 2026-07-28 forbids.
  tool: slow
  tool_args: {seconds: 1}
- report: supergateway 143
  package: npm:supergateway
  buggy: 3.4.3
  fixed: 4.0.0
  as_of: "2026-09-21"
  transport: http
  server: node_modules/supergateway/dist/index.js --stdio "node {ordinary} stdio" --port {port} --outputTransport streamableHttp --stateful
  client: Closes its connection during a call.
  effect: Dies of an unhandled rejection when the answer is ready.
  tool: slow
  tool_args: {seconds: 1}
- report: supergateway 112
  package: npm:supergateway
  buggy: 3.4.3
  fixed: 4.0.0
  as_of: "2026-09-21"
  transport: sse
  server: node_modules/supergateway/dist/index.js --stdio "node {ordinary} stdio" --port {port} --outputTransport sse
  client: Closes its stream and connects again.
  effect: Dies of an unhandled rejection.
  tool: slow
  tool_args: {seconds: 1}
- report: supergateway 108
  package: npm:supergateway
  buggy: 3.4.3
  fixed: 4.0.0
  as_of: "2026-09-21"
  transport: http
  server: node_modules/supergateway/dist/index.js --stdio "node {ordinary} stdio" --port {port} --outputTransport streamableHttp
  client: Sends stateless requests.
  effect: Keeps two processes and three descriptors for each request.
  tool: slow
  tool_args: {seconds: 1}
- report: supergateway 123
  package: npm:supergateway
  buggy: 3.4.3
  fixed: 4.0.0
  as_of: "2026-09-21"
  transport: http
  server: node_modules/supergateway/dist/index.js --stdio "node {ordinary} stdio" --port {port} --outputTransport streamableHttp --stateful
  client: Sends the id of a session that has ended.
  effect: Answers 400, where 404 is required.
  tool: slow
  tool_args: {seconds: 1}
- report: supergateway 126
  package: npm:supergateway
  buggy: 3.4.3
  fixed: 4.0.0
  as_of: "2026-09-21"
  transport: http
  server: node_modules/supergateway/dist/index.js --stdio "node {ordinary} stdio" --port {port} --outputTransport streamableHttp --stateful
  client: Opens its GET stream again while the old one still seems open.
  effect: Ends the session, so that later good requests get 400.
  tool: slow
  tool_args: {seconds: 1}
- report: mcp-proxy commit dc1db10
  package: npm:mcp-proxy
  buggy: 5.1.0
  fixed: 5.1.1
  as_of: "2025-06-18"
  transport: http
  server: node_modules/.bin/mcp-proxy --port {port} node {ordinary} stdio
  client: Sends a session id that the server does not know.
  effect: Answers 400, not the 404 that tells a client to start anew.
  tool: slow
  tool_args: {seconds: 1}
- report: mcp-proxy 72
  package: npm:mcp-proxy
  buggy: 6.5.4
  fixed: 6.5.5
  transport: http
  server: node_modules/.bin/mcp-proxy --port {port} -- node {ordinary} stdio
  client: Opens a session, gets a large answer and sends DELETE, again and again.
  effect: Keeps every answer of every closed session in memory.
  tool: echo
  tool_args: {text: 0123456789, repeat: 50000}
- report: servers 3234
  package: "@modelcontextprotocol/server-everything"
  buggy: 2026.1.14
  fixed: 2026.1.26
  as_of: "2026-01-28"
  transport: http
  server: node_modules/@modelcontextprotocol/server-everything/dist/index.js streamableHttp
  client: Declares the roots capability, and sends DELETE right after the handshake.
  effect: Dies of an unhandled rejection in a leftover timer.
  tool: trigger-long-running-operation
  tool_args: {duration: 1, steps: 4}
- report: servers 1884
  package: "@modelcontextprotocol/server-everything"
  buggy: 2025.5.12
  fixed: 2025.7.1
  as_of: "2025-07-02"
  transport: sse
  server: node_modules/@modelcontextprotocol/server-everything/dist/sse.js
  client: Sends a request after a second client has connected.
  effect: Gives the answer to the second client.
  tool: longRunningOperation
  tool_args: {duration: 1, steps: 4}
- report: servers 3121
  package: "@modelcontextprotocol/server-everything"
  buggy: 2025.12.18
  fixed: 2026.1.14
  as_of: "2026-01-28"
  transport: stdio
  server: node_modules/@modelcontextprotocol/server-everything/dist/index.js stdio
  client: Closes stdin.
  effect: Goes on running without its client.
  tool: echo
  tool_args: {message: Hello}
