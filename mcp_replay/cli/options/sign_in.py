"""The options for signing in to a server, and for asking clients to sign in."""

import os
import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Option

from mcp_replay.auth.settings import SignIn, typed_token
from mcp_replay.cassette.redaction.redactor import secret_in
from mcp_replay.errors import UsageError

if TYPE_CHECKING:
    from mcp_replay.transports.listeners.auth_gates import BearerGate

_SECRET_VARIABLE = "MCP_REPLAY_CLIENT_SECRET"


@dataclass
class SignInOptions:
    token_env: Annotated[
        str | None, Option(metavar="NAME", help="The variable that holds a bearer token.")
    ] = None
    client_id: Annotated[str | None, Option(metavar="ID", help="A registered OAuth client.")] = None
    client_secret: Annotated[
        str | None, Option(metavar="SECRET", help=f"Its secret. Also {_SECRET_VARIABLE}.")
    ] = None
    client_credentials: Annotated[
        bool, Option("--client-credentials", help="Sign in as that client, with no browser.")
    ] = False
    client_metadata_url: Annotated[
        str | None, Option(metavar="URL", help="Your client metadata document.")
    ] = None
    scope: Annotated[
        list[str] | None,
        Option("--scope", metavar="SCOPES", help="Ask for these. Default: the server's."),
    ] = None
    no_browser: Annotated[bool, Option("--no-browser", help="Only print the sign-in link.")] = False
    redirect_port: Annotated[
        int | None, Option(min=1, max=65535, metavar="N", help="For the browser to come back to.")
    ] = None

    @property
    def is_given(self) -> bool:
        return self != SignInOptions()

    def resolve(self, *, is_allowed: bool) -> SignIn:
        secret = self.client_secret or (self.client_id and os.environ.get(_SECRET_VARIABLE)) or None
        if self.token_env is not None and self != SignInOptions(self.token_env):
            raise UsageError("--token-env takes the place of OAuth, and of its options")
        if secret and not self.client_id:
            raise UsageError("--client-secret needs --client-id")
        if self.client_credentials and not secret:
            raise UsageError(
                f"--client-credentials needs --client-id, and --client-secret or {_SECRET_VARIABLE}"
            )
        if self.client_metadata_url and not re.match(r"https://[^/]+/.", self.client_metadata_url):
            raise UsageError("--client-metadata-url must be https, with a path")
        return SignIn(
            is_allowed or self.client_credentials,
            not self.no_browser,
            self._token(),
            self.client_id,
            secret,
            self.client_metadata_url,
            self.client_credentials,
            tuple(each for given in self.scope or () for each in given.split()),
            self.redirect_port or 0,
        )

    def _token(self) -> str | None:
        if (name := self.token_env) is None:
            return None
        if (token := typed_token(secret_in(os.environ, name, "--token-env"))) is None:
            raise UsageError("--token-env: the token holds a character that HTTP forbids")
        return token


@dataclass
class GateOptions:
    require_auth: Annotated[
        Literal["oauth", "bearer"] | None,
        Option(help="Make clients sign in, or send the token of --token-env."),
    ] = None
    token_lifetime: Annotated[
        str | None, Option(metavar="TIME", help="Of the tokens that oauth issues. Default: 1h.")
    ] = None

    def resolve(self, options: SignInOptions, port: int | None) -> "BearerGate | None":
        if self.token_lifetime is not None and self.require_auth != "oauth":
            raise UsageError("--token-lifetime needs --require-auth oauth")
        if self.require_auth is None:
            return None
        if port is None:
            raise UsageError("--require-auth needs --port")
        from mcp_replay.cli.options.common import seconds_of
        from mcp_replay.transports.listeners.auth_gates import BearerGate, OAuthGate

        given = options.resolve(is_allowed=False)
        if self.require_auth == "bearer":
            if given.token is None:
                raise UsageError(
                    "--require-auth bearer needs --token-env NAME, which holds the token"
                )
            return BearerGate(given.token)
        if options != SignInOptions(None, options.client_id, options.client_secret):
            raise UsageError(
                "of the options for signing in, --require-auth oauth "
                "takes only --client-id and --client-secret"
            )
        lifetime = seconds_of(self.token_lifetime or "1h", "--token-lifetime")
        if lifetime != int(lifetime):
            raise UsageError("--token-lifetime must be a whole number of seconds")
        return OAuthGate(int(lifetime), given.client_id, given.client_secret)
