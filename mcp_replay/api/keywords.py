"""The keyword arguments of `mcp_replay.serve` and the pytest marker, as a `PipelineConfig`."""

import contextlib
import functools
import json
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, TypedDict, TypeVar, get_origin

from mcp_replay import system
from mcp_replay.cassette.folder import is_folder
from mcp_replay.errors import UsageError
from mcp_replay.faults.scenario.format import InlineScenario, ScenarioSource
from mcp_replay.host_config.host_servers import HostServers
from mcp_replay.host_config.live_server import read_server, server_of_entry
from mcp_replay.pipeline.config import PipelineConfig, RecordConfig, RedactionConfig
from mcp_replay.pipeline.run_config import FolderConfig
from mcp_replay.protocol.exchange import Transport
from mcp_replay.replay.config import MATCHES, ReplayConfig, ReplayConfigWithMatchers
from mcp_replay.transports.listeners.config import ListenerConfig, parse_limit
from mcp_replay.transports.live.server import Server, http_server
from mcp_replay.utils.callbacks import callback_for
from mcp_replay.utils.flags import as_arguments, options_of
from mcp_replay.utils.spelling import suggestion

Word = str | os.PathLike[str]
ServerSpec = str | Sequence[Word] | Mapping[str, Any]
Matching = Literal["exact", "near"]
Section = TypeVar("Section")


class Options(TypedDict, total=False):
    """The keyword arguments, for type checkers. A test keeps it in step with the declarations."""

    server: ServerSpec | None
    servers: Mapping[str, ServerSpec] | None
    config: Word | None
    live: str | Sequence[str]
    faults: Word | Mapping[str, Any] | Sequence[Word | Mapping[str, Any]] | None
    answers: Word | Mapping[str, Any] | Sequence[Word | Mapping[str, Any]] | None
    record_mode: Literal["none", "once", "new_episodes", "all"] | None
    listen: Literal["stdio", "http", "sse"]
    max_message_size: str | int
    vars: Mapping[str, Word]
    ignore: str | Sequence[str]
    ignore_result: str | Sequence[str]
    adapt_era: bool
    speed: float | None
    strict: bool
    allow_inexact: bool
    read_only: str | Sequence[str]
    match: Matching | Mapping[str, Matching | Callable[[Any, Any], object]] | None
    loose: str | Sequence[str]
    on_miss: Literal["error", "tool-error", "generate", "live"] | None
    redact: str | Sequence[str]
    redact_env: str | Sequence[str]
    keep: str | Sequence[str]
    no_default_redaction: bool


_DECLARED = options_of(ReplayConfig) | options_of(RecordConfig) | options_of(RedactionConfig)
_WORDS = str, os.PathLike, list, tuple, set
# What may be given for each declared type, and what to call that.
_ACCEPTED: dict[object, tuple[tuple[type, ...], str]] = {
    Sequence[str]: (_WORDS, "a string or a list of strings"),
    Mapping[str, str]: ((Mapping,), "a dict"),
    bool: ((bool,), "True or False"),
    float | None: ((int, float), "a number"),
    str | None: ((str,), "a string"),
}
KEYWORDS = {name: _ACCEPTED[kind] for name, (kind, _) in _DECLARED.items()} | {
    "server": ((Sequence, os.PathLike, Mapping), "a command, a URL or an mcpServers entry"),
    "servers": ((Mapping,), "a dict from names to commands, URLs or mcpServers entries"),
    "config": ((str, os.PathLike), "the path of an MCP host's configuration file"),
    "live": (_WORDS, "a server's name, or a list of names"),
    "faults": ((*_WORDS, Mapping), "a scenario's name, file or dict, or a list of those"),
    "answers": ((*_WORDS, Mapping), "an answers file or dict, or a list of those"),
    "match": ((str, Mapping), "'exact', 'near', or a dict from tools to those or to functions"),
    "record_mode": ((str,), "a string"),
    "listen": ((str,), "a string"),
    "max_message_size": ((str, int), "a size such as '10MB', or a number of bytes"),
}


def config_for(
    cassette: Word | None, options: Options
) -> tuple[PipelineConfig, FolderConfig | None, Transport | None]:
    """The pipeline, the folder of servers that each get one like it, and the client's transport."""
    for name in options.keys() - KEYWORDS.keys():
        raise TypeError(f"no option '{name}'. {suggestion(name, KEYWORDS)}")
    if not isinstance(cassette, str | os.PathLike | None):
        raise UsageError("cassette: give a path. A server's command goes in server=")
    for name, given in options.items():
        types, wanted = KEYWORDS[name]
        if given is not None and not isinstance(given, types):
            raise UsageError(f"{name}: give {wanted}, not {type(given).__name__}")
    if (transport := options.get("listen")) not in (None, "stdio", "http", "sse"):
        raise UsageError(f"listen='{transport}': choose stdio, http or sse")
    path = None if cassette is None else os.fspath(cassette)
    size, folder = options.get("max_message_size"), _folder(path, options)
    server = None if folder else _single_server(options)
    config = PipelineConfig(
        listener=ListenerConfig(limit=parse_limit(f"{size}B" if isinstance(size, int) else size)),
        cassette=path,
        server=server,
        replay=_replay(options),
        answers=[_answers(each) for each in _one_or_many(options.get("answers"))],
        recording=_section(RecordConfig, options),
        redaction=_section(RedactionConfig, options),
        faults=_scenarios(options.get("faults")),
        logs_whole_calls=True,
        shares_secrets=True,
        takes_added_answers=True,
        is_python=True,
    ).for_run()
    if path is None and (server or folder) and (given := as_arguments(config.replay)):
        raise UsageError(f"{given[0].partition('=')[0]} needs a cassette")
    return config, folder, transport


def for_test(config: PipelineConfig, test: str) -> PipelineConfig:
    """For a cassette that tests may share. A test's name may hold a secret, as a parameter."""
    return replace(config, test=config.redactor().text(test))


@contextlib.contextmanager
def naming_keywords() -> Iterator[None]:
    """Rewrites errors in the block to name the keyword, as `redact_env`, and not the flag."""
    try:
        yield
    except UsageError as error:
        keywords = {flag.spelling(name): name for name, (_, flag) in _DECLARED.items()}
        keywords["--max-message-size"] = "max_message_size"
        keywords |= {"--live": "live", "--server": "server"}
        text = re.sub(r"\A--[a-z-]+", lambda flag: keywords.get(flag[0], flag[0]), str(error))
        raise UsageError(text) from None


def _section(section: type[Section], options: Mapping[str, Any]) -> Section:
    values = {}
    for name, (kind, _) in options_of(section).items():
        if (given := options.get(name)) is not None:
            if get_origin(kind) is Mapping:
                given = {key: str(part) for key, part in given.items()}
            values[name] = _words(given) if get_origin(kind) is Sequence else given
    return section(**values)


def _words(given: Any) -> list[str]:
    """A list of strings, from a list or from a single value."""
    every = [given] if isinstance(given, str | os.PathLike) else list(given)
    for each in every:
        if not isinstance(each, str | os.PathLike | int):
            raise UsageError(
                f"a list among the options holds a {type(each).__name__}: give strings"
            )
    return list(map(str, every))


def _replay(options: Options) -> ReplayConfig:
    if not isinstance(by_tool := options.get("match"), Mapping):
        return _section(ReplayConfig, options)
    for tool, each in by_tool.items():
        if not (callable(each) or each in MATCHES):
            raise UsageError(f"match: give '{tool}' 'exact', 'near' or a function")
    matchers = {
        tool: callback_for(functools.partial(_scores, each)) if callable(each) else each
        for tool, each in by_tool.items()
    }
    return replace(_section(ReplayConfigWithMatchers, {**options, "match": None}), by_tool=matchers)


def _scores(function: Callable[[Any, Any], object], recorded: list[Any], sent: Any) -> list[float]:
    verdicts = (function(each, dict(sent)) for each in recorded)
    return [each if isinstance(each, int | float) else bool(each) for each in verdicts]


def _answers(given: Any) -> ScenarioSource:
    if not isinstance(given, Mapping):
        return _words([given])[0]
    try:
        return InlineScenario("<dict>", json.dumps(given, allow_nan=False))
    except (TypeError, ValueError, RecursionError) as error:
        raise UsageError(f"answers: they hold only what JSON can: {error}") from None


def _one_or_many(given: Any) -> list[Any]:
    return [given] if isinstance(given, str | os.PathLike | Mapping) else list(given or ())


def _scenarios(given: Any) -> list[ScenarioSource]:
    every = _one_or_many(given)
    return [_inline(each) if isinstance(each, Mapping) else _words([each])[0] for each in every]


def _inline(scenario: Mapping[str, Any]) -> InlineScenario:
    if "faults" not in scenario:
        raise UsageError("""faults: give a whole scenario, as {"faults": [{"kind": "crash"}]}""")
    dump, rules = functools.partial(json.dumps, allow_nan=False), scenario["faults"]
    try:
        # With one rule on each line, a line number in a message is the number of the rule.
        listed = (
            "[" + ",\n".join(map(dump, rules)) + "]"
            if isinstance(rules, list | tuple)
            else dump(rules)
        )
        others = [
            f"{dump(str(name))}: {dump(part)}"
            for name, part in scenario.items()
            if name != "faults"
        ]
        return InlineScenario("<dict>", "{" + ", ".join([*others, f'"faults": {listed}']) + "}")
    except (TypeError, ValueError, RecursionError) as error:
        raise UsageError(f"faults: a scenario holds only what JSON can: {error}") from None


def _folder(cassette: str | None, options: Options) -> FolderConfig | None:
    servers, config = options.get("servers"), options.get("config")
    if servers is not None and config is not None:
        raise UsageError("give servers= or config=, not both")
    # A Path has no trailing slash, so a folder may also be known by what is to go into it.
    is_file = cassette and (cassette.endswith(".jsonl") or Path(cassette).expanduser().is_file())
    if not (
        (cassette and is_folder(cassette)) or ((config or servers is not None) and not is_file)
    ):
        if servers is not None or options.get("live"):
            raise UsageError(f"servers= and live= need a folder of cassettes, not {cassette}")
        return None
    listed = (
        HostServers.read(Path(config)) if config else None if servers is None else _list(servers)
    )
    if isinstance(chosen := options.get("server") or (), Mapping):
        raise UsageError("server: with a folder, it chooses servers by name. Use servers=")
    return FolderConfig(cassette, listed, _words(chosen), _words(options.get("live") or ()))


def _list(given: Mapping[str, ServerSpec]) -> HostServers:
    if not given or not all(isinstance(name, str) and name for name in given):
        raise UsageError("servers: give at least one server, and each a name")
    servers = {
        name: _server(each, f"servers: {name}")
        for name, each in given.items()
        if not isinstance(each, Mapping)
    }
    entries = {
        name: each if isinstance(each, Mapping) else _entry_of(servers[name])
        for name, each in given.items()
    }
    return HostServers.of(entries, servers)


def _entry_of(server: Server) -> dict[str, Any]:
    """The client gets it as it is if the server is live."""
    if server.url:
        return {"type": server.transport, "url": server.url}
    return {"command": server.command[0], "args": server.command[1:]}


def _single_server(options: Options) -> Server | None:
    given = options.get("server")
    if config := options.get("config"):
        if not isinstance(given, str | None):
            raise UsageError("server: with config= and one cassette, give one server's name")
        return read_server(Path(config), given).validated()
    return None if given is None else _server(given, "server")


def _server(given: ServerSpec, keyword: str) -> Server:
    if isinstance(given, Mapping):
        try:
            return server_of_entry(given, keyword).validated()
        except UsageError as error:
            raise UsageError(f"{keyword}: {error}") from None
    if isinstance(given, str) and given.startswith(("http://", "https://")):
        return http_server(given)
    try:
        command = system.split_command(given) if isinstance(given, str) else _words(given)
    except (ValueError, TypeError):
        command = []
    if not command:
        raise UsageError(
            f"{keyword}: give a command as a list of words, a URL, or an mcpServers entry"
        )
    return Server("stdio", command).validated()
