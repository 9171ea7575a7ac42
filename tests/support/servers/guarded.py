"""A script for `scripted_server`: an MCP server that is its own authorization server."""

import secrets
from urllib.parse import parse_qsl, urlencode, urlsplit

from tests.support.messages import result


class Guarded:
    """Each attribute can be changed, to make it misbehave."""

    def __init__(self):
        self.resource, self.metadata, self.answer = {}, {}, {}
        self.issuer_path = ""
        self.needed = lambda http: ""  # The scope.
        self.tokens, self.secrets, self.asked = {}, [], []

    def __call__(self, http):
        base, url = f"http://{http.headers['host']}", urlsplit(http.path)
        issuer = base + self.issuer_path
        if url.path == "/.well-known/oauth-protected-resource":
            return http.reply(
                200, {"resource": f"{base}/", "authorization_servers": [issuer]} | self.resource
            )
        if url.path == f"{self.issuer_path}/.well-known/openid-configuration":
            endpoints = {
                f"{name}_endpoint": f"{base}/{name}"
                for name in ("authorization", "token", "registration", "revocation")
            }
            return http.reply(
                200,
                {"issuer": issuer, "code_challenge_methods_supported": ["S256"]}
                | endpoints
                | self.metadata,
            )
        if url.path == "/mcp":
            return self._serve(http)
        fields = dict(parse_qsl(url.query or http.body.decode()))
        self.asked.append((url.path, fields))
        match url.path:
            case "/registration":
                return http.reply(201, {"client_id": f"client{self.issuer_path}"})
            case "/authorization":
                self._scope = fields.get("scope", "")
                query = urlencode({"code": "code", "state": fields["state"]} | self.answer)
                return http.reply(302, b"", {"location": f"{fields['redirect_uri']}?{query}"})
            case "/token":
                self.secrets += [access := secrets.token_hex(), refresh := secrets.token_hex()]
                self.tokens[access] = self._scope.split()
                return http.reply(
                    200, {"access_token": access, "refresh_token": refresh, "token_type": "Bearer"}
                )
        return http.reply(200 if url.path == "/revocation" else 404)

    def to(self, path):
        return [fields for asked, fields in self.asked if asked == path]

    def _serve(self, http):
        token, needed = http.headers.get("authorization", "")[7:], self.needed(http)
        if token not in self.tokens:
            return http.reply(
                401, b"", {"www-authenticate": 'Basic scope="no", Bearer scope="read"'}
            )
        if needed and needed not in self.tokens[token]:
            challenge = f'Bearer error="insufficient_scope", scope="{needed}"'
            return http.reply(403, b"", {"www-authenticate": challenge})
        content = [{"type": "text", "text": f"you are {token}"}]
        every = {"supportedVersions": ["2026-07-28"], "tools": [], "content": content}
        return http.reply(200, result(every, http.message["id"]))
