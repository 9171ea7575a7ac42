"""How a command may sign in."""

import re
from collections.abc import Callable
from typing import Protocol

from msgspec import Struct

# Called with a secret and its name, so that it is redacted from cassettes and logs.
Hide = Callable[[str, str], None]


class Person(Protocol):
    """The user interface of a sign-in: the terminal or the workbench."""

    home: str | None  # The page that the browser is sent to after signing in.

    def signed_in(self, failure: str | None) -> None: ...

    def hide(self, secret: str, name: str) -> None:
        """Never show this, even if the server repeats it."""

    def visit(self, link: str, server_url: str) -> None: ...

    async def token(self, server_url: str, why: str) -> str:
        """Ask the user for a bearer token. Empty if they give none."""


class SignIn(Struct, frozen=True):
    """Sign-in options. The default uses and refreshes a stored token, and never prompts."""

    is_allowed: bool = False
    opens_browser: bool = True
    token: str | None = None  # In place of a stored one.
    client_id: str | None = None
    client_secret: str | None = None
    client_metadata_url: str | None = None
    uses_client_credentials: bool = False
    scopes: tuple[str, ...] = ()
    redirect_port: int = 0
    person: Person | None = None  # None means the terminal.

    __repr__ = object.__repr__  # The fields hold secrets.


def is_sendable(token: object) -> bool:
    return isinstance(token, str) and bool(re.fullmatch(r"[!-~]+", token))


def typed_token(text: str) -> str | None:
    """A pasted token without its "Bearer " prefix. None if it is not valid in a header."""
    token = text.strip().removeprefix("Bearer ").strip()
    return token if is_sendable(token) else None
