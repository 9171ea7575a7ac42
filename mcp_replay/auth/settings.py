"""How a command may sign in."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

# Gets a secret and its name, to keep it out of all that is written.
Hide = Callable[[str, str], None]


class Person(Protocol):
    """Who signs in."""

    home: str | None  # Where their browser goes afterwards.

    def signed_in(self, failure: str | None) -> None: ...

    def visit(self, link: str, server_url: str) -> None: ...

    async def token(self, server_url: str, why: str) -> str:
        """Empty if they give none."""


@dataclass(frozen=True, slots=True)
class SignIn:
    """By default, a stored token is used and refreshed, and nobody is asked."""

    is_allowed: bool = False
    opens_browser: bool = True
    token: str | None = field(default=None, repr=False)  # In place of a stored one.
    client_id: str | None = None
    client_secret: str | None = field(default=None, repr=False)
    client_metadata_url: str | None = None
    uses_client_credentials: bool = False
    scopes: tuple[str, ...] = ()
    redirect_port: int = 0
    person: Person | None = None  # None is the one at the terminal.


def is_sendable(token: object) -> bool:
    return isinstance(token, str) and bool(re.fullmatch(r"[!-~]+", token))


def typed_token(text: str) -> str | None:
    """People paste it with its scheme. None if HTTP cannot carry it."""
    token = text.strip().removeprefix("Bearer ").strip()
    return token if is_sendable(token) else None
