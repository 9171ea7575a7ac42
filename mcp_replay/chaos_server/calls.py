"""Chooses the calls of the script: those of the cassette that are safe, and those of `--tool`."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from mcp_replay.chaos_server.options import ScriptOptions
from mcp_replay.chaos_server.recorded import RecordedClient, params_of, seconds_taken
from mcp_replay.client.arguments import Arguments, parameters_of
from mcp_replay.drift.comparison import CannotSend
from mcp_replay.drift.id_mapping import IdMapping
from mcp_replay.drift.rerun import Secrets
from mcp_replay.errors import UsageError
from mcp_replay.protocol.rawjson import as_list, encode
from mcp_replay.protocol.tools import ToolCatalogue
from mcp_replay.raw_client.steps import Step
from mcp_replay.redaction.placeholders import PLACEHOLDER
from mcp_replay.replay.answer_view import AnswerView
from mcp_replay.replay.matching import tool_names
from mcp_replay.replay.recording import Recording
from mcp_replay.utils.spelling import suggestion

WHOLE = AnswerView(is_exact=True)
_MOST_UNASKED = 5  # Without a cassette or --tool.
_UNASKED_SECONDS = 20  # Until the clean run shows it. The user did not choose to wait less.


@dataclass(slots=True)
class ChosenCalls:
    steps: list[tuple[Step, Recording | None]] = field(default_factory=list)
    left_out: dict[str, list[str]] = field(default_factory=dict)  # Labels, by the reason.


def choose_calls(
    recorded: RecordedClient, tools: ToolCatalogue, options: ScriptOptions, secrets: Secrets
) -> ChosenCalls:
    chosen, ids, answered = ChosenCalls(), IdMapping(recorded.calls), b""
    named = _named_tools(options, tools)
    for each in recorded.calls:
        step = _step(each.method, params_of(each), tools, named)
        step.longest = seconds_taken(each)
        reason = _objection(step, each, tools, options)
        if reason is None and (source := ids.missing_source(step.params)):
            reason = f"it needs an id from {source.label}"
        reason = reason or _lacking_secret(step, answered, secrets)
        if reason is None:
            chosen.steps.append((step, each))
            answered += each.answer.raw if each.answer else b""
            continue
        ids.mark_missing(each, WHOLE.of(each.answer, each.method) if each.answer else {})
        labels = chosen.left_out.setdefault(reason, [])
        if step.label not in labels:
            labels.append(step.label)
    called = {each.target for each in recorded.calls if each.method == "tools/call"}
    added = [name for name in named if options.tool_args or name not in called]
    if not (named or called):
        added = [name for name in tools.by_name if _needs_nothing(name, tools)][:_MOST_UNASKED]
    for name, arguments in _with_arguments(added, tools, options, called):
        params: dict[str, object] = {"name": name, "arguments": arguments}
        step = _step("tools/call", params, tools, named)
        step.longest = 0 if step.is_named else _UNASKED_SECONDS
        chosen.steps.append((step, None))
    return chosen


def _named_tools(options: ScriptOptions, tools: ToolCatalogue) -> list[str]:
    named = []
    for given in options.tool:
        found = [name for name in tools.by_name if name == given or fnmatchcase(name, given)]
        if not found:
            hint = suggestion(given, tools.by_name) if tools.by_name else "It lists none"
            raise UsageError(f"--tool '{given}': the server lists no such tool. {hint}")
        named += found
    return list(dict.fromkeys(named))


def _step(method: str, params: dict[str, object], tools: ToolCatalogue, named: list[str]) -> Step:
    if method != "tools/call":
        return Step(method, params)
    name = str(params.get("name"))
    is_read = tools.is_read_only(name)
    says_read = tool_names.says_read(name, tool_names.prefixes_of(tools.by_name))
    return Step(
        method,
        params,
        tool=tools.by_name.get(name, {}),
        is_read=is_read,
        looks_like_read=is_read or says_read,
        is_named=name in named,
    )


def _objection(
    step: Step, recording: Recording, tools: ToolCatalogue, options: ScriptOptions
) -> str | None:
    if recording.answer is None and not step.is_named:
        return "it got no answer in the recording. --tool NAME sends it"
    if step.is_read or step.is_named or options.allow_writes:
        return None
    if tools.knows(recording.target) and not tools.hints(recording.target):
        return "it may write. --allow-writes or --tool NAME sends it, and so does --read-only NAME"
    return "it may write. --allow-writes or --tool NAME sends it"


def _lacking_secret(step: Step, answered: bytes, secrets: Secrets) -> str | None:
    """One that an earlier answer holds is carried forward, like an id."""
    for found in PLACEHOLDER.finditer(encode(step.params).decode()):
        try:
            if found[0].encode() not in answered:
                secrets.fill(found[0])
        except CannotSend as problem:
            return str(problem)
    return None


def _needs_nothing(name: str, tools: ToolCatalogue) -> bool:
    return tools.is_read_only(name) and not as_list(tools.input_schema(name).get("required"))


def _with_arguments(
    names: list[str], tools: ToolCatalogue, options: ScriptOptions, called: set[str]
) -> Iterator[tuple[str, dict[str, object]]]:
    """Of several tools, each gets the arguments that its schema has."""
    given, used = Arguments.parse(options.tool_args, {}), set[str]()
    for name in names:
        schema, own = tools.input_schema(name), given
        if len(names) > 1:
            known = parameters_of(schema)
            own = Arguments(
                {key: part for key, part in given.values.items() if key in known},
                {key: part for key, part in given.texts.items() if key in known},
            )
        arguments = own.typed_by(schema)
        used.update(arguments)
        if name in called and not arguments:
            continue
        for key in as_list(schema.get("required")):
            if key not in arguments:
                raise UsageError(
                    f"--tool {shlex.quote(name)} needs an argument: give --tool-args {key}=VALUE"
                )
        yield name, arguments
    for key in (given.values.keys() | given.texts.keys()) - used:
        raise UsageError(f"--tool-args: none of the tools has the argument '{key}'")
