"""`--ui`, and the description of a server or cassette that the workbench shows."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

from msgspec import Struct
from msgspec.structs import replace

from mcp_replay.cassette.redacting import redacted_server
from mcp_replay.cli.options.common import port_option
from mcp_replay.cli.options.server import ServerOptions
from mcp_replay.errors import UsageError
from mcp_replay.pipeline.config import PipelineConfig
from mcp_replay.replay.config import ReplayConfig
from mcp_replay.utils.options import Option, as_arguments

if TYPE_CHECKING:
    from mcp_replay.ui.subject import PageSubject

NoOpen = Annotated[bool, Option("Print the page's address, but do not open a browser.")]


class WatchOptions(Struct):
    """The options that show a pipeline's traffic on a web page."""

    ui: Annotated[bool, Option("Show the traffic on a web page.")] = False
    ui_port: Annotated[int | None, port_option("That page's port. Default: a free one.")] = None
    no_open: NoOpen = False

    def serve(self, configs: Sequence[PipelineConfig], server: ServerOptions) -> NoReturn:
        """Run the pipelines, with the page if that is asked for."""
        from mcp_replay.pipeline.group import PipelineGroup

        if not self.ui and (self.ui_port is not None or self.no_open):
            raise UsageError("--ui-port and --no-open need --ui")
        group, hooks = PipelineGroup(*configs), None
        if self.ui:
            from mcp_replay.ui.workbench import Workbench
            from mcp_replay.utils.prompts import say

            def announce(url: str) -> None:  # Not through the log, which would redact the token.
                say(f"mcp-replay: the traffic is at {url}")

            workbench = Workbench(self.ui_port or 0, announce, opens_browser=not self.no_open)
            hooks = workbench.hooks(group, [subject_of(each, server) for each in configs])
        group.exit(group.serve(hooks))


def subject_of(config: PipelineConfig, options: ServerOptions) -> "PageSubject":
    from mcp_replay.client.recorded_calls import recorded_calls
    from mcp_replay.ui.hidden_secrets import HiddenSecrets
    from mcp_replay.ui.subject import PageSubject

    name, server, secrets = config.cassette, config.server, HiddenSecrets(config.redactor())
    shown = redacted_server(config.redactor(), server.description()) if server else None
    live = options.arguments(shown) if shown else []
    answers = [f"--answers={each}" for each in config.answers]
    port = [] if config.listener.port is None else [f"--port={config.listener.port}"]
    if shown is not None and (name is None or config.recording.path):
        return PageSubject(
            title=shown.url or " ".join(shown.command),
            naming=[*answers, *live],
            listening=["proxy", *answers, *live, *port],
            server=shown,
            is_http_server=shown.transport == "http",
            secrets=secrets,
        )
    cassette, content = config.load_cassette(), b""
    if name and cassette.events:
        cassette, content = secrets.scrub(cassette)
    calls = recorded_calls(cassette)
    live = live if config.replay.on_miss == "live" else []
    serving = [*answers, *as_arguments(config.replay)]
    if name and config.name:  # The scenario has the rules of all the folder's servers.
        listed = [f"--config={options.config}"] if live else []
        serving = [f"{Path(name).parent}/", *serving, *listed, *(port or ["--port=0"])]
    else:
        serving = [*filter(None, [name]), *serving, *live, *port]
    return PageSubject(
        title=name or "<written answers>",
        naming=[*answers, *_naming_cassette(name, config.replay, live)] if name else answers,
        listening=["serve", *serving],
        server=next((each.take.server for each in reversed(calls)), None),
        is_http_server=False,
        secrets=secrets,
        recorded=calls,
        methods=frozenset(each.message.method for each in cassette.events if each.message),
        cassette=cassette if name else None,
        content=content,
    )


def _naming_cassette(name: str, replay: ReplayConfig, live: list[str]) -> list[str]:
    """A client command matches only exactly, so any other way needs `serve` as its server."""
    if not (replay.match == "near" or replay.loose or replay.on_miss not in (None, "error")):
        return [f"--cassette={name}", *as_arguments(replay.for_replay())]
    replay = replace(replay, speed=None, strict=False, adapt_era=True, allow_inexact=True)
    return ["--", "mcp-replay", "serve", name, *as_arguments(replay), *live]
