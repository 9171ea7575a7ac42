"""The options of a whole run that commands and the Python API share.

The other shared ones are fields of `ReplayConfig`, `RecordConfig` and `RedactionConfig`.
"""

from collections.abc import Sequence
from typing import Annotated

from mcp_replay.pipeline.record_modes import RecordMode
from mcp_replay.protocol.exchange import Transport
from mcp_replay.protocol.lines import DEFAULT_MAX_MESSAGE_SIZE
from mcp_replay.utils.options import Option, Section
from mcp_replay.utils.units import format_size

USUAL_SIZE = format_size(DEFAULT_MAX_MESSAGE_SIZE)

Answers = Annotated[Sequence[str], Option("Written answers, as YAML or Python.", "FILE")]
Faults = Annotated[
    Sequence[str], Option("A scenario file, or a name from 'faults list'.", "FILE|NAME")
]
Listen = Annotated[
    Transport | None,
    Option(
        "The client's transport. Default: http with {url}, else stdio. "
        "With a folder, each server's own."
    ),
]
Live = Annotated[
    Sequence[str],
    Option("With a folder: pass this server through.", "NAME", Section.SERVER, may_be_empty=True),
]
MaxMessageSize = Annotated[str, Option("Refuse a larger message.", "SIZE", Section.OTHER)]
Mode = Annotated[
    RecordMode | None,
    Option("When to record, or check for drift. Also MCP_REPLAY_RECORD_MODE.", may_be_empty=True),
]
