"""Validates the server's answer to `initialize` or `server/discover`."""

from dataclasses import dataclass
from typing import Any

from mcp_replay.client.unwrapping import RefusedError, Result
from mcp_replay.errors import BadAnswerError
from mcp_replay.protocol import names
from mcp_replay.protocol.eras import FIRST_STATELESS_VERSION, HANDSHAKE_VERSIONS, server_info_in
from mcp_replay.protocol.pointers import shown
from mcp_replay.protocol.rawjson import as_list, as_object
from mcp_replay.protocol.rules.capabilities import declares
from mcp_replay.utils import logs


@dataclass(frozen=True, slots=True)
class Opening:
    """The agreed protocol version, and the server's identity and capabilities."""

    version: str
    result: Result

    @property
    def is_stateless(self) -> bool:
        return self.version not in HANDSHAKE_VERSIONS

    @property
    def identity(self) -> dict[str, Any]:
        return as_object(server_info_in(self.result))

    def declares(self, *path: str) -> bool:
        return declares(self.result.get("capabilities"), *path)


def from_probe(result: Result) -> Opening:
    offered = result.get("supportedVersions")
    if FIRST_STATELESS_VERSION not in as_list(offered):
        raise BadAnswerError(
            f"{names.PROBE}: the server offers the protocol versions {shown(offered)}, "
            f"and not {FIRST_STATELESS_VERSION}"
        )
    return Opening(FIRST_STATELESS_VERSION, result)


def from_handshake(result: Result, pinned: str | None) -> Opening:
    version = result.get("protocolVersion")
    if version not in HANDSHAKE_VERSIONS:
        raise BadAnswerError(
            f"initialize: the server chose the protocol version {shown(version)}, "
            f"which is not one of {', '.join(HANDSHAKE_VERSIONS)}"
        )
    if pinned not in (None, version):
        logs.warning(f"the server chose the protocol version {version}, not {pinned}")
    return Opening(str(version), result)


def rules_out_handshake(refusal: RefusedError) -> bool:
    """Whether a refused probe lists the server's versions, and none is of the handshake era."""
    offered = as_list(refusal.data.get("supported"))
    is_stateless = refusal.code == names.UNSUPPORTED_VERSION and bool(offered)
    return is_stateless and not any(each in HANDSHAKE_VERSIONS for each in offered)
