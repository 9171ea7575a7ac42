"""Tokens on disk: one file for each resource and issuer, which only its owner can read."""

import contextlib
import hashlib
import tempfile
import time
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Literal
from urllib.parse import unquote, urlsplit

import msgspec

from mcp_replay import system
from mcp_replay.errors import explaining
from mcp_replay.utils import logs
from mcp_replay.utils.addresses import origin_of
from mcp_replay.utils.files import config_folder, private_folder

FORMAT_VERSION = 1
SECRET_IN_HEADER, SECRET_IN_BODY = "client_secret_basic", "client_secret_post"


class OAuthClient(msgspec.Struct, omit_defaults=True):
    """The client id and secret that we present to an authorization server."""

    id: str
    secret: str | None = None
    auth_method: str = "none"
    registered_port: int | None = None  # The redirect port, if we registered the client.


class Grant(msgspec.Struct, omit_defaults=True, kw_only=True):
    """A stored token and what is needed to renew it. A pasted token has no issuer."""

    mcp_replay_token: int
    resource: str
    access_token: str
    obtained: float
    expires: float | None = None
    refresh_token: str | None = None
    scopes: list[str] = []
    issuer: str | None = None
    kind: Literal["authorization_code", "client_credentials"] | None = None
    client: OAuthClient | None = None
    token_endpoint: str | None = None
    revocation_endpoint: str | None = None

    @property
    def is_stale(self) -> bool:
        """True shortly before expiry, so that the token does not expire in transit."""
        if self.expires is None:
            return False
        margin = min(30, (self.expires - self.obtained) / 10)
        return time.time() > self.expires - margin

    @property
    def is_renewable(self) -> bool:
        return self.refresh_token is not None or self.kind == "client_credentials"

    def secrets(self) -> dict[str, str]:
        named = {
            "access_token": self.access_token,
            "refresh_token": self.refresh_token,
            "client_secret": self.client and self.client.secret,
        }
        return {name: secret for name, secret in named.items() if isinstance(secret, str)}


def covers(resource: str, url: str) -> bool:
    """Whether the URL is the resource, or lies below it."""
    try:
        above, below = (urlsplit(each).path.rstrip("/") + "/" for each in (resource, url))
        is_below = below.startswith(above) and "/../" not in unquote(below)
        return is_below and origin_of(resource) == origin_of(url)
    except ValueError:
        return False


def grants_for(url: str) -> list[Grant]:
    """The grants that cover the URL: the most specific resource first, then the newest."""
    found = (_read(path) for path in sorted(_folder().glob(f"{_prefix(url)}-*.json")))
    fitting = [each for each in found if each is not None and covers(each.resource, url)]
    return sorted(
        fitting,
        key=lambda each: (len(urlsplit(each.resource).path.rstrip("/")), each.obtained),
        reverse=True,
    )


def save(grant: Grant) -> None:
    with explaining(f"{_folder()}: the token cannot be stored", OSError):
        folder = private_folder(_folder())
        with tempfile.NamedTemporaryFile(dir=folder, prefix=".", delete=False) as draft:
            draft.write(msgspec.json.format(msgspec.json.encode(grant)) + b"\n")
        system.replace_file(Path(draft.name), _path(grant))


def replace_with(grant: Grant, url: str) -> None:
    """Save the grant, and delete those that `grants_for` would choose before it."""
    save(grant)
    for each in grants_for(url):
        if _path(each) == _path(grant):
            return
        forget(each)


def forget(grant: Grant) -> None:
    with explaining(f"{_path(grant)}: cannot be removed", OSError):
        _path(grant).unlink(missing_ok=True)


@contextlib.asynccontextmanager
async def locked(url: str) -> AsyncIterator[None]:
    """A refresh token works once, so one process at a time may change a server's tokens."""
    from filelock import AsyncFileLock

    async with AsyncFileLock(private_folder(_folder()) / f"{_prefix(url)}.lock", mode=0o600):
        yield


def _read(path: Path) -> Grant | None:
    try:
        content = msgspec.json.decode(path.read_text("utf-8-sig"), type=dict)
        version = content.get("mcp_replay_token")
        if version == FORMAT_VERSION:
            return msgspec.convert(content, Grant)
        cause = "it needs a newer mcp-replay" if isinstance(version, int) else "it is no token file"
    except OSError as error:
        cause = str(error.strerror)
    except (ValueError, msgspec.DecodeError):
        cause = "it is damaged. Delete it, and sign in again"
    logs.warning(f"{path} is not used: {cause}")
    return None


def _folder() -> Path:
    return config_folder() / "tokens"


def _path(grant: Grant) -> Path:
    return _folder() / f"{_prefix(grant.resource)}-{_digest(grant.resource, grant.issuer)}.json"


def _prefix(url: str) -> str:
    return _digest(*origin_of(url))


def _digest(*parts: object) -> str:
    return hashlib.sha256(msgspec.json.encode(parts)).hexdigest()[:16]
