"""`import`: turns traffic that another program has saved into a cassette."""

from pathlib import Path
from typing import Annotated

from msgspec.structs import replace

from mcp_replay.cassette.folder import is_folder
from mcp_replay.cli.options.common import Overwrite, SecrecyOptions
from mcp_replay.cli.options.folder import FolderOptions
from mcp_replay.cli.options.server import ServerCommand, ServerOptions
from mcp_replay.cli.output import Format, print_json, print_lines
from mcp_replay.cli.signatures import Argument
from mcp_replay.errors import UsageError
from mcp_replay.host_config.host_servers import HostServers
from mcp_replay.importing.destinations import NamedServers
from mcp_replay.importing.importer import import_traffic
from mcp_replay.pipeline.config import PipelineConfig, RecordConfig
from mcp_replay.replay.config import MatchConfig
from mcp_replay.transports.live.server import Server
from mcp_replay.utils.bundled import refuse_bundled
from mcp_replay.utils.options import Option
from mcp_replay.utils.units import seconds_of

_TIMEOUT = "30s"


def import_(
    cassette: Annotated[
        str, Argument("CASSETTE", "The file to add a take to, or a folder such as tapes/.")
    ],
    file: Annotated[
        Path,
        Option(
            "A HAR file, a transcript, a log or a recording.",
            "FILE",
            flags=("--from",),
            is_single=True,
        ),
    ],
    live: ServerOptions,
    matching: MatchConfig,
    recording: RecordConfig,
    secrecy: SecrecyOptions,
    words: ServerCommand,
    overwrite: Overwrite = False,
    timeout: Annotated[
        str | None, Option(f"How long a live server may take. Default: {_TIMEOUT}.", "TIME")
    ] = None,
    output: Format = "text",
) -> None:
    """Turn traffic that already happened into a cassette. The content tells the format.

    If you name a live server, the opening and the lists that the file lacks come from there.
    No tool is called. --server also chooses among the servers in the file.

    Example: mcp-replay import session.jsonl --from traffic.har
    """
    refuse_bundled(cassette)
    named = _named_servers(cassette, live, words)
    if timeout is not None and not (named.live or named.listed):
        raise UsageError("--timeout needs a live server")
    config = PipelineConfig(
        replay=matching.for_replay(),
        recording=replace(recording, overwrite=overwrite),
        redaction=secrecy.redaction,
    )
    seconds = seconds_of(timeout or _TIMEOUT, "--timeout")
    report = import_traffic(file, cassette, named, config, seconds)
    if output == "json":
        print_json(report.as_json())
    else:
        print_lines(report.lines())


def _named_servers(cassette: str, live: ServerOptions, words: list[str]) -> NamedServers:
    if live.config is None:
        return NamedServers(live.server, replace(live, server=()).resolve_if_named(words))

    def resolve(entry: str) -> Server:
        return replace(live, server=[entry]).resolve(words)

    if is_folder(cassette):
        FolderOptions().resolve(cassette, live, words)  # Refuses a header that all would get.
    return NamedServers(live.server, listed=HostServers.read(live.config), resolve=resolve)
