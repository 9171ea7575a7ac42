"""`--ui`, and what the page says of its server or cassette."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from typer import Option

from mcp_replay.cassette.redaction.redactor import Redactor
from mcp_replay.cli.options.server import ServerOptions
from mcp_replay.errors import UsageError
from mcp_replay.pipeline.front import Front
from mcp_replay.transports.listeners.config import ListenerConfig
from mcp_replay.transports.live.server import Server

if TYPE_CHECKING:
    from mcp_replay.faults.injector import FaultInjector
    from mcp_replay.ui.api import Subject

NoOpen = Annotated[bool, Option("--no-open", help="Only print the page's address.")]


@dataclass
class WatchOptions:
    ui: Annotated[bool, Option("--ui", help="Show the traffic on a web page.")] = False
    ui_port: Annotated[
        int | None, Option(min=0, max=65535, metavar="N", help="Its port. Default: a free one.")
    ] = None
    no_open: NoOpen = False

    def front(
        self,
        faults: "FaultInjector | None",
        listening: ListenerConfig,
        redactor: Redactor,
        subject: "Callable[[], Subject]",
        *,
        is_recording: bool,
    ) -> Front:
        if not self.ui:
            if self.ui_port is not None or self.no_open:
                raise UsageError("--ui-port and --no-open need --ui")
            return Front(faults)
        from mcp_replay.ui.workbench import Workbench
        from mcp_replay.utils.prompts import say

        def announce(url: str) -> None:
            say(f"mcp-replay: the traffic is at {url}")  # The log would take its token for a leak.

        described = subject()
        if listening.port is not None:
            described.listening.append(f"--port={listening.port}")
        workbench = Workbench(
            described, redactor, self.ui_port or 0, announce, opens_browser=not self.no_open
        )
        return workbench.front(faults, listening, takes_faults=not is_recording)


def live_subject(server: Server, options: ServerOptions, redactor: Redactor) -> "Subject":
    from mcp_replay.client.script import naming_of
    from mcp_replay.ui.api import Subject

    described = redactor.server(server.description())
    naming = naming_of(described)
    if options.config is not None:
        naming = [
            f"--config={options.config}",
            *[f"--server={options.server}"] * bool(options.server),
        ]
    naming += [f"--token-env={options.sign_in.token_env}"] * bool(options.sign_in.token_env)
    title = described.url or " ".join(described.command)
    return Subject(title, naming, ["proxy", *naming], described, server.transport == "http")


def cassette_subject(name: str, options: list[str]) -> "Subject":
    """`options` are those for matching."""
    from mcp_replay.cassette.reader import read_cassette
    from mcp_replay.client.recorded_calls import recorded_calls
    from mcp_replay.ui.api import Subject
    from mcp_replay.utils.bundled import find_cassette

    cassette = read_cassette(find_cassette(name))
    calls = recorded_calls(cassette)
    described = next((each.take.server for each in reversed(calls)), None)
    naming = [
        f"--cassette={name}",
        *(each for each in options if each.startswith(("--ignore", "--var"))),
    ]
    methods = frozenset(each.message.method for each in cassette.events if each.message)
    return Subject(name, naming, ["serve", name, *options], described, False, calls, methods)
