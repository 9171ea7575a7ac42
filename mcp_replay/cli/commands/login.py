"""`login` and `logout`."""

from typing import Annotated

from msgspec.structs import replace

from mcp_replay.auth.login import log_in, log_out
from mcp_replay.cli.options.server import Header, parse_headers
from mcp_replay.cli.options.sign_in import SignInOptions
from mcp_replay.cli.output import Format, print_json, print_lines
from mcp_replay.cli.signatures import Argument
from mcp_replay.errors import SignInNeededError, explaining
from mcp_replay.redaction.redactor import redactor_for
from mcp_replay.system import run_loop
from mcp_replay.transports.live.server import http_server
from mcp_replay.utils import logs
from mcp_replay.utils.addresses import bare

Url = Annotated[str, Argument("URL", "The MCP server.")]


def login(url: Url, options: SignInOptions, header: Header = (), output: Format = "text") -> None:
    """Sign in to a server, and store the token for every later command.

    Example: mcp-replay login https://example.com/mcp
    """
    server = replace(http_server(url), headers=parse_headers(header)).validated()
    sign_in, redactor = options.resolve(is_allowed=True), redactor_for((), (), {}, defaults=True)
    redactor.placeholders.watch(sign_in.client_secret or "", "client_secret")
    logs.set_redaction(redactor.text)
    server.check()
    with explaining(f"cannot sign in to {bare(url)}", SignInNeededError, kind=SignInNeededError):
        is_sse = server.transport == "sse"
        grant = run_loop(log_in(server.url, server.headers, sign_in, is_sse=is_sse))
    if output == "json":
        fields = "resource", "issuer", "scopes", "expires"
        facts = {name: getattr(grant, name, None) for name in fields}
        print_json({"signed_in": grant is not None} | facts)
    elif grant is None:
        print_lines([f"{bare(url)} needs no sign-in"])
    else:
        scopes = f", with the scopes {' '.join(grant.scopes)}" if grant.scopes else ""
        print_lines([f"signed in to {grant.resource}{scopes}"])


def logout(url: Url, output: Format = "text") -> None:
    """Remove a server's stored tokens, and ask their issuer to revoke them."""
    removed = run_loop(log_out(http_server(url).url))
    if output == "json":
        facts = [
            {"resource": each.resource, "issuer": each.issuer, "revoked": is_revoked}
            for each, is_revoked in removed
        ]
        print_json({"removed": facts})
    else:
        lines = [
            f"{'revoked' if is_revoked else 'removed'} the token for {each.resource}"
            for each, is_revoked in removed
        ]
        print_lines(lines or [f"no token is stored for {bare(url)}"])
