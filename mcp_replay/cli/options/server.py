"""The options that name a live server."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from msgspec import Struct, field
from msgspec.structs import replace

from mcp_replay.cassette.format import ServerDescription
from mcp_replay.cassette.servers import server_arguments
from mcp_replay.cli.options.sign_in import SignInOptions
from mcp_replay.cli.signatures import AfterDashes
from mcp_replay.errors import UsageError
from mcp_replay.redaction.redactor import secret_in
from mcp_replay.utils.options import Option, Section, as_arguments, refuse_given
from mcp_replay.utils.prompts import has_terminal

if TYPE_CHECKING:  # A replay needs no live server.
    from mcp_replay.transports.live.server import Server

_WAYS = "-- CMD ARGS..., --cmd CMD, --url URL, or --config FILE --server NAME"

Header = Annotated[Sequence[str], Option("An HTTP header to send.", "'K: V'")]
ServerCommand = Annotated[
    list[str], AfterDashes("[-- SERVER ARGS...]", "A server's command goes last, after --")
]


class ServerOptions(Struct):
    """A live server as the user gave it: a command, a URL, or an entry in a host's file."""

    SECTION = Section.SERVER

    cmd: Annotated[str | None, Option("A stdio server's program.", "CMD")] = None
    arg: Annotated[Sequence[str], Option("An argument for --cmd.", "A")] = ()
    args: Annotated[Sequence[str], Option("Arguments for --cmd, split at commas.", "A,B")] = ()
    url: Annotated[
        str | None, Option("An HTTP server, or env:NAME for a variable with it.", "URL")
    ] = None
    header: Header = ()
    header_env: Annotated[
        Sequence[str], Option("A header whose value is in this variable.", "'K: NAME'")
    ] = ()
    config: Annotated[Path | None, Option("The configuration file of an MCP host.", "FILE")] = None
    server: Annotated[
        Sequence[str],
        Option("An entry of --config. Only a folder of cassettes takes several.", "NAME"),
    ] = ()
    transport: Annotated[
        Literal["stdio", "http", "sse", "auto"] | None,
        Option("The server's transport. Default: inferred."),
    ] = None
    login: Annotated[
        bool,
        Option("Sign in when the server asks, even without a terminal.", section=Section.SIGN_IN),
    ] = False
    sign_in: SignInOptions = field(default_factory=SignInOptions)

    @property
    def is_named(self) -> bool:
        return any(way is not None for way in (self.cmd, self.url, self.config))

    @property
    def signs_in(self) -> bool:
        return self.login or self.sign_in != SignInOptions()

    def resolve_if_named(
        self, words: list[str] | None = None, *, may_replay: bool = False
    ) -> "Server | None":
        """With `may_replay`, or for a run, which has no `words`, it is not contacted."""
        if words or self.is_named:
            server = self._server(words or [])
            return server if may_replay or words is None else server.with_probed_transport()
        if self.transport:
            raise UsageError(
                "--transport describes a live server, and none is named. "
                "For an HTTP client, serve takes --port, and run and chaos take --listen"
            )
        if self.server:
            raise UsageError("--server names an entry of --config FILE. For a command, use --cmd")
        for group in (self, self.sign_in):
            refuse_given(group, "a live server")
        return None

    def resolve(self, words: list[str]) -> "Server":
        return self._server(words).with_probed_transport()

    def _server(self, words: list[str]) -> "Server":
        from mcp_replay.transports.live.server import Server, headers_from_environment, http_server

        self._check_combination(words)
        headers = parse_headers(self.header)
        variables = parse_headers(self.header_env)
        if not all(map(str.isidentifier, variables.values())):
            raise UsageError(
                "--header-env takes only a variable's name. For a bearer token, use --token-env"
            )
        headers |= {k: _expanded(v) for k, v in headers_from_environment(variables).items()}
        if self.config is not None:
            from mcp_replay.host_config.live_server import read_server

            server = read_server(self.config, next(iter(self.server), None))
        elif self.url is not None:
            server = http_server(_url_in(self.url))
        else:
            listed = [word for text in self.args for word in text.split(",")]
            server = Server("stdio", words or [self.cmd or "", *(self.arg or listed)])
        is_stdio = server.transport == "stdio"
        if is_stdio and server.command[0].startswith(("http://", "https://")):
            raise UsageError("a URL is not a command: give it as --url URL")
        if is_stdio and headers:
            raise UsageError("--header needs an HTTP server, and this one is a command")
        if self.transport and (self.transport == "stdio") != is_stdio:
            needed = "a command" if self.transport == "stdio" else "--url"
            raise UsageError(
                f"--transport {self.transport} describes the server, and needs {needed}"
            )
        if self.transport == "auto":
            server = replace(server, may_fall_back=True)
        elif self.transport:
            server = replace(server, transport=self.transport, may_fall_back=False)
        headers = server.headers | headers
        if self.signs_in and (is_stdio or "authorization" in headers):
            cause = "this one is a command" if is_stdio else "no Authorization header"
            raise UsageError(f"the options for signing in need an HTTP server, and {cause}")
        sign_in = self.sign_in.resolve(is_allowed=self.login or (not is_stdio and has_terminal()))
        return replace(server, headers=headers, sign_in=sign_in).validated()

    def arguments(self, shown: ServerDescription) -> list[str]:
        """These options as command-line arguments. `shown` is their server, redacted."""
        given = {name: shown.headers[name] for name in parse_headers(self.header)}
        words = server_arguments(replace(shown, headers=given))
        if shown.config:
            words += [f"--header={name}: {part}" for name, part in given.items()]
            words += as_arguments(ServerOptions(transport=self.transport))
        words += as_arguments(ServerOptions(header_env=self.header_env))
        return words + as_arguments(SignInOptions(token_env=self.sign_in.token_env))

    def _check_combination(self, words: list[str]) -> None:
        ways = [way for way in (words or None, self.cmd, self.url, self.config) if way is not None]
        if self.server and self.config is None:
            raise UsageError("--server needs --config FILE")
        if len(set(self.server)) > 1:
            raise UsageError(
                "--server is given more than once, which needs a folder of cassettes, such as "
                "tapes/. run, serve, chaos, check and ui take one"
            )
        if len(ways) != 1:
            raise UsageError(f"name the server in {'only ' if ways else ''}one way: {_WAYS}")
        if (self.arg or self.args) and self.cmd is None:
            raise UsageError("--arg and --args need --cmd")
        if self.arg and self.args:
            raise UsageError("give --arg or --args, not both: their order would be lost")


def _url_in(given: str) -> str:
    """A URL with a key in it can come from a variable, so that `ps` does not show it."""
    if not given.startswith("env:"):
        return given
    return _expanded(secret_in(os.environ, given.removeprefix("env:"), "url"))


def _expanded(text: str) -> str:
    """For `wrap`, where the host fills in a variable in a URL or a header but not in `env`."""
    if not (names := os.environ.get("MCP_REPLAY_EXPAND")):
        return text
    from mcp_replay.host_config.variables import fill_own, variable

    return fill_own(text, {name: variable(name, name) for name in names.split()})


def parse_headers(given: Sequence[str]) -> dict[str, str]:
    headers = {}
    for text in given:
        found = re.fullmatch(r"\s*([^\s:=]+)\s*:(.*)", text, re.DOTALL)
        if found is None:
            raise UsageError("--header: write it as 'Name: value'")
        headers[found[1].lower()] = found[2].strip()
    return headers
