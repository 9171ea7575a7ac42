"""A server with its SDK's own authorization server, which approves at once. Prints its URL.

It runs on `mcp` 1.x and 2.x, or on fastmcp if that is installed. It needs the scope `read`, and
knows the clients `basic` and `post`, which send the secret `s3cret-s3cret` in those ways.
"""

import importlib.util
import secrets
import socket
import time

import uvicorn
from mcp.server.auth import provider as sdk
from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions, RevocationOptions
from mcp.shared.auth import OAuthClientInformationFull, OAuthToken

bound = socket.create_server(("127.0.0.1", 0))
BASE = f"http://127.0.0.1:{bound.getsockname()[1]}"
OPTIONS = {
    "client_registration_options": ClientRegistrationOptions(
        enabled=True, valid_scopes=["read", "write"]
    ),
    "revocation_options": RevocationOptions(enabled=True),
    "required_scopes": ["read"],
}


class Native(OAuthClientInformationFull):
    def validate_redirect_uri(self, redirect_uri):
        return redirect_uri


CLIENTS = {
    name: Native(
        client_id=name,
        client_secret="s3cret-s3cret",
        token_endpoint_auth_method=f"client_secret_{name}",
        redirect_uris=["http://127.0.0.1/callback"],
        scope="read write",
    )
    for name in ("basic", "post")
}


class Provider:
    def __init__(self):
        self.codes, self.access, self.refresh = {}, {}, {}

    async def get_client(self, client_id):
        return CLIENTS.get(client_id)

    async def register_client(self, client_info):
        CLIENTS[client_info.client_id] = client_info

    async def authorize(self, client, params):
        code = secrets.token_hex(16)
        fields = params.model_dump(exclude={"state"}, exclude_none=True)
        self.codes[code] = sdk.AuthorizationCode(
            code=code, client_id=client.client_id, expires_at=time.time() + 300, **fields
        )
        return sdk.construct_redirect_uri(str(params.redirect_uri), code=code, state=params.state)

    async def load_authorization_code(self, client, authorization_code):
        return self.codes.pop(authorization_code, None)

    async def exchange_authorization_code(self, client, authorization_code):
        return self._issue(client, authorization_code.scopes)

    async def load_refresh_token(self, client, refresh_token):
        return self.refresh.get(refresh_token)

    async def exchange_refresh_token(self, client, refresh_token, scopes):
        await self.revoke_token(refresh_token)
        return self._issue(client, scopes)

    async def load_access_token(self, token):
        return self.access.get(token)

    async def revoke_token(self, token):
        self.access.pop(name := token.token.removeprefix("r-"), None)
        self.refresh.pop(f"r-{name}", None)

    def _issue(self, client, scopes):
        token, own = secrets.token_hex(16), {"client_id": client.client_id, "scopes": scopes}
        self.access[token] = sdk.AccessToken(token=token, resource=f"{BASE}/mcp", **own)
        self.refresh[f"r-{token}"] = sdk.RefreshToken(token=f"r-{token}", **own)
        return OAuthToken(access_token=token, refresh_token=f"r-{token}", expires_in=3600)


def hello() -> str:
    return "hello"


if importlib.util.find_spec("fastmcp"):
    from fastmcp import FastMCP
    from fastmcp.server.auth.providers.in_memory import InMemoryOAuthProvider

    provider = InMemoryOAuthProvider(base_url=BASE, **OPTIONS)
    provider.clients.update(CLIENTS)
    server = FastMCP("guarded", auth=provider)
    server.tool(hello)
    app = server.http_app()
else:
    try:
        from mcp.server.mcpserver import MCPServer
    except ImportError:
        from mcp.server.fastmcp import FastMCP as MCPServer
    settings = AuthSettings(issuer_url=BASE, resource_server_url=f"{BASE}/mcp", **OPTIONS)
    server = MCPServer("guarded", auth_server_provider=Provider(), auth=settings)
    server.tool()(hello)
    app = server.streamable_http_app()

print(f"{BASE}/mcp", flush=True)
uvicorn.Server(uvicorn.Config(app, log_level="error")).run([bound])
