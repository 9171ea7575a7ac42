"""A trivial server, whose one tool returns `size` characters of prose. `server.py [http|fixed]`.

With `fixed`, it is a bare aiohttp handler that sends the same answer without reading the request.
"""

import functools
import json
import sys

PROSE = 'The report for week %d is done, and says "all is well" on each of its pages.\n'
OPENING = {
    "protocolVersion": "2025-11-25",
    "capabilities": {"tools": {}},
    "serverInfo": {"name": "trivial", "version": "1"},
}
TOOLS = {
    "tools": [{"name": "get_report", "inputSchema": {"properties": {"size": {"type": "integer"}}}}]
}


@functools.cache
def prose(size):
    return "".join(PROSE % week for week in range(size // len(PROSE) + 1))[:size]


@functools.cache
def result(size):
    return json.dumps({"content": [{"type": "text", "text": prose(size)}]}).encode()


def answer(raw):
    request = json.loads(raw)
    if "id" not in request:
        return b""
    if request["method"] == "tools/call":
        body = result(request["params"]["arguments"]["size"])
    else:
        body = json.dumps(OPENING if request["method"] == "initialize" else TOOLS).encode()
    return b'{"jsonrpc":"2.0","id":%d,"result":%s}\n' % (request["id"], body)


def serve_http(is_fixed):
    import socket

    import uvloop
    from aiohttp import web

    fixed = b'{"jsonrpc":"2.0","id":1,"result":%s}' % result(1000)

    async def handle(request):
        raw = await request.read()
        body = fixed if is_fixed else answer(raw)
        return (
            web.Response(body=body, content_type="application/json")
            if body
            else web.Response(status=202)
        )

    app, bound = web.Application(), socket.create_server(("127.0.0.1", 0), backlog=1024)
    app.router.add_post("/mcp", handle)
    print(f"http://127.0.0.1:{bound.getsockname()[1]}/mcp", flush=True)
    web.run_app(app, sock=bound, print=None, access_log=None, loop=uvloop.new_event_loop())


if __name__ == "__main__":
    if sys.argv[1:]:
        serve_http(sys.argv[1] == "fixed")
    else:
        for line in sys.stdin.buffer:
            sys.stdout.buffer.write(answer(line))
            sys.stdout.buffer.flush()
