"""Lets a client open a session in an era that the cassette lacks."""

import functools
from collections.abc import Sequence
from typing import Any

from mcp_replay.protocol import names, rawjson
from mcp_replay.protocol.eras import HANDSHAKE_VERSIONS, Era, server_info_in
from mcp_replay.protocol.message import Message, result_response
from mcp_replay.replay.context import UNINITIALIZED, Context
from mcp_replay.replay.eras.translation import stateless_result
from mcp_replay.replay.recording import Recording

_OPENINGS: dict[Era, str] = {"handshake": "initialize", "stateless": names.PROBE}
_UNKNOWN_SERVER = {"name": "unknown", "version": "0"}


class Openings:
    """Builds answers to `initialize` and `server/discover` from the other era's recordings."""

    def __init__(self, recordings: Sequence[Recording], *, adapts_era: bool) -> None:
        self._recordings = recordings
        self._adapts_era = adapts_era
        self._has_probe = any(each.method == names.PROBE for each in recordings)

    def is_borrowed(self, era: Era) -> bool:
        """Whether a client of this era is served from the other."""
        return _OPENINGS[era] not in self._results and any(each != era for each in self._eras)

    def answers_probe(self) -> bool:
        """Whether we answer a probe, for which the cassette has no result.

        A stateless server must answer one. `--adapt-era` also does so for an older server.
        """
        if names.PROBE in self._results:
            return False
        if self._adapts_era:
            return bool(self._eras)
        return "stateless" in self._eras and not self._has_probe

    def judges_as_stateless(self, request: Message, context: Context) -> bool:
        """Whether the server would hold the request to the rules of the stateless era."""
        if request.kind != "request":
            return False
        if request.method == names.PROBE:  # An older server has no such rules.
            return names.PROBE in self._results or self.answers_probe()
        if context != UNINITIALIZED or request.method in ("initialize", "ping"):
            return context.era == "stateless"
        return names.CLIENT_CAPABILITIES in request.meta or self._eras == {"stateless"}

    def answer(self, request: Message) -> Message:
        """Answer `initialize` or `server/discover`."""
        result: dict[str, Any] = {"capabilities": self.capabilities}
        if "instructions" in self._opening:
            result["instructions"] = self._opening["instructions"]
        if request.method == "initialize":
            asked = request.param("protocolVersion")
            version = asked if asked in HANDSHAKE_VERSIONS else HANDSHAKE_VERSIONS[-1]
            about = {"protocolVersion": version, "serverInfo": self.server_info or _UNKNOWN_SERVER}
            return result_response(request.id, about | result)
        result["supportedVersions"] = [request.meta.get(names.PROTOCOL_VERSION)]
        return result_response(request.id, stateless_result(result, names.PROBE, self.server_info))

    @functools.cached_property
    def server_info(self) -> object:
        for result in (self._opening, *self._results.values()):
            if found := server_info_in(result):
                return found
        return None

    @functools.cached_property
    def capabilities(self) -> dict[str, Any]:
        if not self._opening:  # A stateless client need not have probed.
            used = {method.partition("/")[0] for method in self._results}
            return {name: {} for name in ("tools", "resources", "prompts") if name in used}
        declared = rawjson.as_object(self._opening.get("capabilities"))
        # The eras declare tasks differently, and those are not adapted.
        return {
            name: part for name, part in declared.items() if name not in ("tasks", "extensions")
        }

    @property
    def _opening(self) -> dict[str, Any]:
        return self._results.get(names.PROBE) or self._results.get("initialize") or {}

    @functools.cached_property
    def _results(self) -> dict[str, dict[str, Any]]:
        """The newest good result of each method."""
        answers = {each.method: each.answer for each in self._recordings if each.has_result}
        return {method: answer.result() for method, answer in answers.items() if answer}

    @functools.cached_property
    def _eras(self) -> set[Era]:
        return {each.context.era for each in self._recordings if each.has_result}
