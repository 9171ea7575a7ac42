"""`--ui`, and the description of a server or cassette that the workbench shows."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, NoReturn

from msgspec import Struct

from mcp_replay.cassette.redacting import redacted_server
from mcp_replay.cli.options.common import port_option
from mcp_replay.cli.options.server import ServerOptions
from mcp_replay.errors import UsageError
from mcp_replay.pipeline.config import PipelineConfig
from mcp_replay.utils.options import Option, as_arguments

if TYPE_CHECKING:
    from mcp_replay.ui.api import PageSubject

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
    from mcp_replay.ui.api import PageSubject

    name, server = config.cassette, config.server
    port = [] if config.listener.port is None else [f"--port={config.listener.port}"]
    if server is not None and (name is None or config.recording.path):
        shown = redacted_server(config.redactor(), server.description())
        title, naming = shown.url or " ".join(shown.command), options.arguments(shown)
        return PageSubject(
            title, naming, ["proxy", *naming, *port], shown, server.transport == "http"
        )
    cassette = config.load_cassette()
    calls = recorded_calls(cassette)
    described = next((each.take.server for each in reversed(calls)), None)
    naming = [f"--cassette={name}", *as_arguments(config.replay.for_replay())] if name else []
    sources = [name] if name else []
    sources += [f"--answers={each}" for each in config.answers]
    serving = ["serve", *sources, *as_arguments(config.replay), *port]
    methods = frozenset(each.message.method for each in cassette.events if each.message)
    return PageSubject(
        title=name or "<written answers>",
        naming=naming,
        listening=serving,
        server=described,
        is_http_server=False,
        recorded=calls,
        methods=methods,
        cassette=cassette if name else None,
    )
