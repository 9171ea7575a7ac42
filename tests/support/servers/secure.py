"""A server on the official SDK, on HTTPS: `secure.py FOLDER [oauth]`. It prints its URL.

Its certificate is FOLDER/server.pem. Each token that it issues is added to FOLDER/tokens.
"""

import asyncio
import secrets
import socket
import sys
from pathlib import Path
from urllib.parse import urlencode

import uvicorn
from mcp.server.mcpserver import Context, MCPServer
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response

folder, needs_token = Path(sys.argv[1]), sys.argv[2:] == ["oauth"]
server, released = MCPServer("secure", log_level="CRITICAL"), asyncio.Event()
bound = socket.create_server(("127.0.0.1", 0))
base = f"https://localhost:{bound.getsockname()[1]}"
token = secrets.token_hex()


@server.tool()
async def hold(context: Context) -> str:
    await context.report_progress(1)
    await released.wait()
    return "released"


@server.tool()
def release() -> None:
    released.set()


async def sign_in(request):
    match request.url.path:
        case "/mcp":
            is_known = request.headers.get("authorization") == f"Bearer {token}"
            return None if is_known else Response(None, 401, {"www-authenticate": "Bearer"})
        case "/.well-known/oauth-protected-resource/mcp":
            return JSONResponse({"resource": f"{base}/mcp", "authorization_servers": [base]})
        case "/.well-known/oauth-authorization-server":
            endpoints = {
                f"{name}_endpoint": f"{base}/{name}"
                for name in ("authorization", "token", "registration")
            }
            return JSONResponse(
                {
                    "issuer": base,
                    "response_types_supported": ["code"],
                    "code_challenge_methods_supported": ["S256"],
                }
                | endpoints
            )
        case "/registration":
            return JSONResponse(await request.json() | {"client_id": "client"}, 201)
        case "/authorization":
            query = urlencode({"code": "code", "state": request.query_params["state"]})
            return RedirectResponse(f"{request.query_params['redirect_uri']}?{query}")
        case "/token":
            (folder / "tokens").write_text(token)
            return JSONResponse({"access_token": token, "token_type": "Bearer"})
    return None


async def app(scope, receive, send, inner=server.streamable_http_app()):  # noqa: B008
    own = needs_token and scope["type"] == "http" and await sign_in(Request(scope, receive))
    await (own or inner)(scope, receive, send)


print(f"{base}/mcp", flush=True)
config = uvicorn.Config(
    app, log_level="critical", timeout_graceful_shutdown=0, ssl_certfile=folder / "server.pem"
)
uvicorn.Server(config).run([bound])
