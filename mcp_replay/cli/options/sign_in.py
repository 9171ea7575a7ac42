"""The options for signing in to a server, and for asking clients to sign in."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from msgspec import Struct

from mcp_replay.auth.settings import SignIn, typed_token
from mcp_replay.errors import UsageError
from mcp_replay.redaction.redactor import secret_in
from mcp_replay.utils.options import Option, Section
from mcp_replay.utils.units import seconds_of

if TYPE_CHECKING:
    from mcp_replay.transports.listeners.auth_gates import BearerGate

_SECRET_VARIABLE = "MCP_REPLAY_CLIENT_SECRET"


class SignInOptions(Struct):
    """How we authenticate to a live server: with a bearer token, or through OAuth."""

    SECTION = Section.SIGN_IN

    token_env: Annotated[str | None, Option("The variable that holds a bearer token.", "NAME")] = (
        None
    )
    client_id: Annotated[str | None, Option("The id of a registered OAuth client.", "ID")] = None
    client_secret: Annotated[
        str | None, Option(f"That client's secret. Default: ${_SECRET_VARIABLE}.", "SECRET")
    ] = None
    client_credentials: Annotated[bool, Option("Sign in as that client, with no browser.")] = False
    client_metadata_url: Annotated[str | None, Option("Your client metadata document.", "URL")] = (
        None
    )
    scope: Annotated[
        Sequence[str], Option("OAuth scopes, as 'A B'. Default: the server's.", "SCOPES")
    ] = ()
    no_browser: Annotated[bool, Option("Only print the sign-in link.")] = False
    redirect_port: Annotated[
        int | None,
        Option("The OAuth redirect's port. Default: a free one.", "N", least=1, most=65535),
    ] = None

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
            is_allowed=is_allowed or self.client_credentials,
            opens_browser=not self.no_browser,
            token=self._token(),
            client_id=self.client_id,
            client_secret=secret,
            client_metadata_url=self.client_metadata_url,
            uses_client_credentials=self.client_credentials,
            scopes=tuple(each for given in self.scope for each in given.split()),
            redirect_port=self.redirect_port or 0,
        )

    def _token(self) -> str | None:
        if (name := self.token_env) is None:
            return None
        if (token := typed_token(secret_in(os.environ, name, "token_env"))) is None:
            raise UsageError("--token-env: the token holds a character that HTTP forbids")
        return token


class GateOptions(Struct):
    """`--require-auth`: how clients must authenticate to our listener."""

    require_auth: Annotated[
        Literal["oauth", "bearer"] | None,
        Option("Make clients sign in, or send the token of --token-env."),
    ] = None
    token_lifetime: Annotated[
        str | None,
        Option(
            "How long the tokens of --require-auth oauth last, in whole seconds. Default: 1h.",
            "TIME",
        ),
    ] = None
    client_document: Annotated[
        Sequence[Path], Option("A client's metadata document, used in place of its URL.", "FILE")
    ] = ()

    def resolve(self, options: SignInOptions, port: int | None) -> "BearerGate | None":
        if self.token_lifetime is not None and self.require_auth != "oauth":
            raise UsageError("--token-lifetime needs --require-auth oauth")
        if self.client_document and self.require_auth != "oauth":
            raise UsageError("--client-document needs --require-auth oauth")
        if self.require_auth is None:
            return None
        if port is None:
            raise UsageError("--require-auth needs --port")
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
        return OAuthGate(int(lifetime), given.client_id, given.client_secret, self.client_document)
