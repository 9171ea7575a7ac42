"""`scrub`: redacts cassettes that already exist."""

import contextlib
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from mcp_replay.cassette import scrubbing
from mcp_replay.cassette.folder import is_folder
from mcp_replay.cassette.tree import cassettes_under
from mcp_replay.cli.options.common import SecrecyOptions
from mcp_replay.cli.output import Format, print_json, print_lines
from mcp_replay.cli.signatures import AfterDashes, Argument, Exit
from mcp_replay.errors import EXIT_CHECK_FAILED, McpReplayError, UsageError
from mcp_replay.pipeline.config import PipelineConfig, RedactionConfig
from mcp_replay.redaction.placeholders import share_secrets
from mcp_replay.redaction.redactor import Redactor
from mcp_replay.utils import logs
from mcp_replay.utils.bundled import find_cassette, refuse_bundled
from mcp_replay.utils.options import Option


def scrub(
    secrecy: SecrecyOptions,
    cassettes: Annotated[
        Sequence[str], Argument("CASSETTE", "A file, a folder or a tree of them.")
    ] = (),
    more: Annotated[Sequence[str], AfterDashes("", "")] = (),  # Names that begin with a dash.
    check: Annotated[bool, Option("Change nothing, and exit 1 if there is a secret.")] = False,
    output: Format = "text",
) -> None:
    """Remove secrets from cassettes, or from those under a folder, in place.

    Example: mcp-replay scrub session.jsonl --redact-env MY_KEY
    """
    names = [*cassettes, *more]
    if not names:
        raise UsageError("name the cassettes to scrub")
    redactors = [pair for name in names for pair in _redactors(name, secrecy.redaction)]
    secrets, status = [], 0
    for name, redactor in redactors:
        logs.set_redaction(redactor.text)
        try:
            if not check:
                refuse_bundled(name)
            found = scrubbing.scrub(find_cassette(name), redactor, writes=not check)
        except McpReplayError as error:
            logs.error(str(error))
            status = error.exit_code
            continue
        secrets += [{"file": name, "line": line, "kinds": kinds} for line, kinds in found.items()]
        if output == "text":
            verb = "holds" if check else "removed"
            lines = [f"{name}:{line}: {verb} {', '.join(kinds)}" for line, kinds in found.items()]
            print_lines(lines or [f"{name}: no secret found"])
    if output == "json":
        print_json({"pass": not status and not (check and secrets), "secrets": secrets})
    if check and secrets:
        logs.info("mcp-replay scrub, without --check, removes them")
    raise Exit(status or (EXIT_CHECK_FAILED if check and secrets else 0))


def _redactors(name: str, rules: RedactionConfig) -> list[tuple[str, Redactor]]:
    """One for each cassette. Those under a folder know each other's secrets."""
    if not is_folder(name):
        return [(name, PipelineConfig(redaction=rules).redactor())]
    paths = cassettes_under(Path(name))
    redactors = {path: PipelineConfig(redaction=rules).redactor() for path in paths}
    share_secrets([each.placeholders for each in redactors.values()])
    for path, redactor in redactors.items():  # Before any secret gets a number.
        with contextlib.suppress(OSError):
            scrubbing.reserve_placeholders(path.expanduser().read_bytes(), redactor)
    for path, redactor in redactors.items():
        with contextlib.suppress(McpReplayError):  # It is reported when its turn comes.
            scrubbing.scrub(path.expanduser(), redactor, writes=False)
    return [(str(path), each) for path, each in redactors.items()]
