"""Turns the keywords of `serve` and the pytest marker into a `PipelineConfig`."""

import functools
import json
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar, get_args

from msgspec import Struct
from msgspec.structs import replace

from mcp_replay import system
from mcp_replay.api.keyword_types import ServerSpec, Word
from mcp_replay.api.keywords import checked, words_in
from mcp_replay.capture.capture import CaptureSettings
from mcp_replay.cassette.folder import is_folder
from mcp_replay.errors import OptionError, UsageError, explaining
from mcp_replay.faults.scenario.format import InlineScenario, ScenarioSource
from mcp_replay.host_config.host_servers import HostServers
from mcp_replay.host_config.live_server import read_server, server_of_entry
from mcp_replay.pipeline.config import PipelineConfig, RecordConfig, RedactionConfig
from mcp_replay.pipeline.record_modes import RecordMode
from mcp_replay.pipeline.run_config import FolderConfig, RunConfig
from mcp_replay.protocol.exchange import Transport
from mcp_replay.replay.config import Match, ReplayConfig
from mcp_replay.transports.listeners.config import ListenerConfig, parse_limit
from mcp_replay.transports.live.server import Server, http_server
from mcp_replay.utils.callbacks import callback_for
from mcp_replay.utils.option_style import OptionStyle
from mcp_replay.utils.options import refuse_given

Group = TypeVar("Group", bound=Struct)
_NOT_JSON = TypeError, ValueError, RecursionError


class Configured(Struct):
    config: PipelineConfig
    folder: FolderConfig | None  # Its servers each get a pipeline like `config`.
    transport: Transport | None  # The client's.
    record_mode: RecordMode | None

    def servers(self, usual: RecordMode) -> RunConfig:
        if self.folder is None:
            return RunConfig.single(self.config, self.transport or "stdio")
        return self.folder.servers(self.config, self.record_mode or usual, self.transport)


def configure(cassette: Word | None, keywords: Mapping[str, Any], style: OptionStyle) -> Configured:
    options = checked(keywords, style)
    if not isinstance(cassette, str | os.PathLike | None):
        raise UsageError("cassette: give a path. A server's command goes in the option server")
    path = None if cassette is None else os.fspath(cassette)
    size, folder = options.get("max_message_size"), _folder(path, options)
    server = None if folder else _single_server(options)
    config = PipelineConfig(
        listener=ListenerConfig(limit=parse_limit(f"{size}B" if isinstance(size, int) else size)),
        cassette=path,
        server=server,
        replay=_replay(options),
        answers=_sources(options.get("answers"), _inline_answers),
        recording=_group(RecordConfig, options),
        redaction=_group(RedactionConfig, options),
        faults=_sources(options.get("faults"), _inline_scenario),
        logs_whole_calls=True,
        shares_secrets=True,
        takes_added_answers=True,
        option_style=style,
    ).for_run()
    if path is None and (server or folder):
        refuse_given(config.replay, "a cassette")
    return Configured(config, folder, options.get("listen"), options.get("record_mode"))


def capture_settings(
    folder: Path, keywords: Mapping[str, Any], style: OptionStyle, usual: RecordMode
) -> CaptureSettings:
    with style.in_errors():
        for name in ("server", "servers", "config", "live", "listen"):
            if keywords.get(name) is not None:
                raise OptionError(name, ": with capture, the client names its servers itself")
        given = configure(folder / "server.jsonl", keywords, style)
    return CaptureSettings(folder, given.config, given.record_mode, usual)


def for_test(config: PipelineConfig, test: str) -> PipelineConfig:
    """For a cassette that tests may share. A test's name may hold a secret, as a parameter."""
    return replace(config, test=config.redactor().text(test))


def _group(group: type[Group], options: Mapping[str, Any]) -> Group:
    return group(**{name: options[name] for name in group.__struct_fields__ if name in options})


def _replay(options: Mapping[str, Any]) -> ReplayConfig:
    by_tool = options.get("match")
    if not isinstance(by_tool, Mapping):
        return _group(ReplayConfig, options)
    for tool, each in by_tool.items():
        if not (callable(each) or each in get_args(Match)):
            raise UsageError(f"match: give '{tool}' 'exact', 'near' or a function")
    matchers = {
        tool: callback_for(functools.partial(_scores, each)) if callable(each) else each
        for tool, each in by_tool.items()
    }
    return replace(_group(ReplayConfig, {**options, "match": None}), matchers=matchers)


def _scores(function: Callable[[Any, Any], object], recorded: list[Any], sent: Any) -> list[float]:
    verdicts = (function(each, dict(sent)) for each in recorded)
    return [each if isinstance(each, int | float) else bool(each) for each in verdicts]


def _sources(given: Any, inline: Callable[[Any], InlineScenario]) -> list[ScenarioSource]:
    """From a name, a dict, or a list of those."""
    every = [given] if isinstance(given, str | os.PathLike | Mapping) else list(given or ())
    return [inline(each) if isinstance(each, Mapping) else words_in([each])[0] for each in every]


def _inline_answers(given: Mapping[str, Any]) -> InlineScenario:
    with explaining("answers: they hold only what JSON can", *_NOT_JSON):
        return InlineScenario("<dict>", json.dumps(given, allow_nan=False))


def _inline_scenario(scenario: Mapping[str, Any]) -> InlineScenario:
    if "faults" not in scenario:
        raise UsageError("""faults: give a whole scenario, as {"faults": [{"kind": "crash"}]}""")
    dump, rules = functools.partial(json.dumps, allow_nan=False), scenario["faults"]
    with explaining("faults: a scenario holds only what JSON can", *_NOT_JSON):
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


def _folder(cassette: str | None, options: Mapping[str, Any]) -> FolderConfig | None:
    servers, config = options.get("servers"), options.get("config")
    if servers is not None and config is not None:
        raise UsageError("give the option servers or config, not both")
    # A Path has no trailing slash, so a folder may also be known by what is to go into it.
    is_file = cassette and (cassette.endswith(".jsonl") or Path(cassette).expanduser().is_file())
    has_several = (config or servers is not None) and not is_file
    if not (has_several or (cassette and is_folder(cassette))):
        if servers is not None or options.get("live"):
            raise UsageError(
                f"the options servers and live need a folder of cassettes, not {cassette}"
            )
        return None
    listed = None if servers is None else _list(servers)
    if config:
        listed = HostServers.read(Path(config))
    chosen = options.get("server") or ()
    if isinstance(chosen, Mapping):
        raise UsageError(
            "server: with a folder, it chooses servers by name. Use the option servers"
        )
    return FolderConfig(cassette, listed, words_in(chosen), options.get("live", ()))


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


def _single_server(options: Mapping[str, Any]) -> Server | None:
    given = options.get("server")
    if config := options.get("config"):
        if not isinstance(given, str | None):
            raise UsageError("server: with config and one cassette, give one server's name")
        return read_server(Path(config), given).validated()
    return None if given is None else _server(given, "server")


def _server(given: ServerSpec, keyword: str) -> Server:
    if isinstance(given, Mapping):
        with explaining(keyword, UsageError):
            return server_of_entry(given, keyword).validated()
    if isinstance(given, str) and given.startswith(("http://", "https://")):
        return http_server(given)
    try:
        command = system.split_command(given) if isinstance(given, str) else words_in(given)
    except (ValueError, TypeError):
        command = []
    if not command:
        raise UsageError(
            f"{keyword}: give a command as a list of words, a URL, or an mcpServers entry"
        )
    return Server("stdio", command).validated()
