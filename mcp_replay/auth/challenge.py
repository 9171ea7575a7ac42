"""Parses the WWW-Authenticate header of a 401 or 403 response."""

import re

import msgspec

from mcp_replay.protocol.http import Head

_PARAMETER = r'([\w-]+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^\s,]*))|([\w-]+)'


class Challenge(msgspec.Struct, frozen=True):
    """What a server asks for when it refuses a request: where to sign in, and which scopes."""

    metadata_url: str | None = None
    scopes: tuple[str, ...] = ()
    lacks_scope: bool = False


def challenge_of(head: Head) -> Challenge | None:
    """None if no token would help."""
    if head.status not in (401, 403):
        return None
    header = head.headers.get("www-authenticate", "")
    fields, is_bearer = dict[str, str](), False
    for name, quoted, plain, scheme in re.findall(_PARAMETER, header):
        if scheme:
            is_bearer = scheme.lower() == "bearer"
        elif is_bearer:
            fields.setdefault(name.lower(), re.sub(r"\\(.)", r"\1", quoted) or plain)
    lacks_scope = fields.get("error") == "insufficient_scope"
    if head.status == 403 and not lacks_scope:
        return None
    scopes = tuple(fields.get("scope", "").split())
    return Challenge(fields.get("resource_metadata"), scopes, lacks_scope)
