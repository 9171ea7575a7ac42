"""Explains a miss: the nearest recorded request, what differs, and what would fix it."""

import glob
import shlex
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import msgspec

from mcp_replay.cassette.format import TakeSettings
from mcp_replay.cassette.reader import Cassette, Take
from mcp_replay.cassette.servers import server_arguments
from mcp_replay.protocol.message import Message, target_of
from mcp_replay.protocol.pointers import ABSENT, Difference, Path, as_pointer, shown, shown_apart
from mcp_replay.protocol.rawjson import encode
from mcp_replay.redaction.placeholders import PLACEHOLDER
from mcp_replay.replay.context import Context
from mcp_replay.replay.eras.translation import obstacle
from mcp_replay.replay.matching.index import Index
from mcp_replay.replay.recording import Recording
from mcp_replay.utils.bundled import is_bundled
from mcp_replay.utils.option_style import OptionStyle
from mcp_replay.utils.terminal import shorten

if TYPE_CHECKING:
    from mcp_replay.replay.matching.near import NearIndex

_MOST_SHOWN = 8
_MOST_OFFERED = 20


class Miss(msgspec.Struct, frozen=True):
    """The report on a request that the cassette could not answer."""

    summary: str
    details: list[str]

    @property
    def text(self) -> str:
        return "\n  ".join((self.summary, *self.details))


class MissExplainer:
    """Builds the miss reports for one cassette."""

    def __init__(
        self,
        index: Index,
        unusable: Index,
        near: "Callable[[], NearIndex] | None",
        cassette_name: str,
        *,
        remedy: str,
        style: OptionStyle,
        has_cassette: bool,
    ) -> None:
        self._near = near
        self.style = style
        self._index = index
        self._unusable = unusable
        self.name, self.has_cassette = cassette_name, has_cassette
        self._remedy = remedy
        lenient = style.setting("allow_inexact", True)
        self.leniency_advice = f"to get an answer that may be wrong, replay with: {lenient}"

    def explain(self, request: Message, cleaned: Message) -> Miss:
        """`cleaned` is the request with its secrets removed."""
        if not request.method and request.kind != "batch":
            return Miss("the client sent something that is not JSON-RPC", [])
        summary = f"no recording of {shorten(cleaned.label, 200)} in {self.name}"
        if not self.has_cassette:
            arguments = f"its arguments: {shown(cleaned.param('arguments') or {})}"
            return Miss(f"no written answer fits {shorten(cleaned.label, 200)}", [arguments])
        if unanswered := self._unusable.newest(request.method, request):
            why = f"{self.locate(unanswered)} is this request, but has no answer to replay"
            return Miss(summary, [why, self._remedy])
        nearest = self._index.nearest(request)
        if nearest is None or nearest.request is None:
            methods = ", ".join(self._index.methods()[:30]) or "no requests"
            details = [f"the cassette holds: {methods}"]
            if request.method == "tools/list":
                details.append("some SDKs list the tools by themselves, to check a call's result")
            return Miss(summary, [*details, self._remedy])
        keys = self._index.keys_of(nearest)
        params = keys.params(request)
        found = self._index.differences(nearest, request)
        if target_of(params) != nearest.request.target:  # Arguments of another tool say nothing.
            found = [each for each in found if each[0][:1] != ("arguments",)]
        safe = keys.params(cleaned)
        details = [f"nearest: {self.locate(nearest)}"]
        for path, recorded, _ in found[:_MOST_SHOWN]:
            ours, live = shown_apart(recorded, _value_at(safe, path))
            details.append(f"{as_pointer(path) or '/'}: recorded {ours}, got {live}")
        if len(found) > _MOST_SHOWN:
            details.append(f"and {len(found) - _MOST_SHOWN} more differences")
        if any(PLACEHOLDER.search(str(recorded)) for _, recorded, _ in found):
            details.append(
                "send a dummy value for a placeholder: any text or number, but not an empty one"
            )
        elif target_of(params) == nearest.request.target and 0 < len(found) <= _MOST_SHOWN:
            option = self._narrowest_option(nearest, request, found)
            details.append(f"if that does not matter, replay with: {option}")
        return Miss(summary, [*details, self._remedy])

    def for_a_model(self, call: Message) -> str:
        """What `--on-miss tool-error` says: the calls that would get an answer."""
        tool, nearest = call.target, self._index.nearest(call)
        own = [each[-1] for each in self._index.calls() if each[0].tool == tool]
        own.sort(key=lambda each: nearest is None or each.key != nearest.key)
        if not own:
            tools = ", ".join(sorted({each[0].tool for each in self._index.calls()})[:100])
            return (
                f"No call of {tool} was recorded. The tools with recorded calls: {tools or 'none'}"
            )
        listed = [
            shorten(encode(each.request.param("arguments") or {}).decode(), 1000)
            for each in own[:_MOST_OFFERED]
            if each.request
        ]
        if len(own) > _MOST_OFFERED:
            listed.append(f"and {len(own) - _MOST_OFFERED} more")
        opening = f"This call of {tool} has no recorded answer. These arguments have one:"
        return "\n".join((opening, *listed))

    def _narrowest_option(
        self, nearest: Recording, request: Message, found: list[Difference]
    ) -> str:
        name, values = "ignore", [as_pointer(path) for path, _, _ in found]
        if self._near and nearest.tool and all(each.startswith("/arguments/") for each in values):
            are_texts = all(isinstance(e, str) and " " in e for _, *pair in found for e in pair)
            if are_texts and self._near().is_rewording(nearest, request):
                return self.style.setting("match", "near")
            tool = glob.escape(nearest.tool).replace(":", "?")
            name, values = "loose", [f"{tool}:{each}" for each in values]
        return self.style.setting(name, values)

    def explain_context(self, recorded: Recording, context: Context) -> Miss:
        """Explain a request that was recorded only in another era, or only as rejected."""
        if recorded.context.era != context.era:
            why = (
                f"in the {recorded.context.era} era, and cannot be adapted to this client's "
                f"{context.era} era: {obstacle(recorded)}"
            )
        else:
            cause = recorded.rejection.cause if recorded.rejection else "circumstances"
            why = f"as rejected for its {cause}, in which this request differs"
        return self.unfit(recorded, [f"it was recorded {why}"])

    def explain_dummy(self, recorded: Recording, placeholder: str) -> Miss:
        why = f"the value for {placeholder} does not fit what the client sent or got before"
        return self.unfit(recorded, [why, "each secret must have the same value for the whole run"])

    def unfit(self, recorded: Recording, reasons: list[str]) -> Miss:
        """For a request that was recorded, but in other circumstances."""
        summary = f"no fitting recording of {recorded.label} in {self.name}"
        return Miss(summary, [f"nearest: {self.locate(recorded)}", *reasons, self._remedy])

    def locate(self, recording: Recording) -> str:
        return _locate(recording, self.name)


def never_made(unplayed: list[Recording], cassette_name: str, strict_option: str) -> Miss:
    summary = f"{strict_option}: recorded calls that were never made: {len(unplayed)}"
    return Miss(summary, [_locate(each, cassette_name) for each in unplayed[:20]])


def _locate(recording: Recording, cassette_name: str) -> str:
    return f"{recording.label} ({cassette_name}:{recording.event.line})"


def recording_advice(cassette: Cassette, name: str | None, style: OptionStyle) -> str:
    if name is None:
        return "write an answer for it"
    if is_bundled(name):
        return f"{name} is bundled, and never written to. Record a cassette of your own"
    if style is not OptionStyle.FLAG:
        modes = (style.setting("record_mode", each) for each in ("all", "new_episodes"))
        return f"to record it, give the option server, and {' or '.join(modes)}"
    take = cassette.takes[-1] if cassette.takes else Take(0)
    naming = server_arguments(take.server, is_last=True) or ["--", "SERVER"]
    words = "mcp-replay", "record", name, *_options(take.settings), *naming
    command, own = shlex.join(words), "your own pattern for PATTERN"
    if take.settings.imported:
        with_own = f", with {own}" if take.settings.redact else ""
        return f"the imported traffic lacks it. To add it, record it{with_own}: {command}"
    options = f"the same options, and {own}" if take.settings.redact else "the same options"
    return f"to add it, record again with {options}: {command}"


def _options(settings: TakeSettings) -> list[str]:
    """The flags that a take was recorded with. A `--redact` pattern is secret, and not saved."""
    given = {
        "--var": [f"{each}=<var:{each}>" for each in settings.vars],
        "--ignore": settings.ignore,
        "--ignore-result": settings.ignore_result,
        "--redact": ["PATTERN"] if settings.redact else [],
        "--redact-env": settings.redact_env,
        "--keep": settings.keep,
        "--read-only": settings.read_only,
    }
    return [word for flag, values in given.items() for each in values for word in (flag, each)]


def _value_at(content: Any, path: Path) -> Any:
    try:
        for part in path:
            content = content[part]
    except (LookupError, TypeError):
        return ABSENT
    return content
