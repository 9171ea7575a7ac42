"""What a parent and its server process tell each other.

It goes through a pipe, and never through a file, since it holds the environment and the secrets.
"""

import pickle
from collections.abc import Sequence
from typing import IO, Literal, NamedTuple

from mcp_replay.pipeline.config import PipelineConfig

Secrets = Sequence[tuple[str, str]]  # Each with its name.


class ProcessSetup(NamedTuple):
    """The parent's first message."""

    configs: Sequence[PipelineConfig]
    working_folder: str
    environment: dict[str, str]
    path: list[str]


class Order(NamedTuple):
    """Each further message of the parent. A `ProcessReport` answers it."""

    action: Literal["report", "open_port", "stop"]
    secrets: Secrets = ()  # Those of other runs in the parent's process.


class ProcessReport(NamedTuple):
    """Also sent when the process begins to listen, and when it ends."""

    pid: int
    urls: Sequence[str]
    secrets: Secrets  # Those since the last report.
    placeholders: Sequence[tuple[str, str]]  # Likewise: each value with its placeholder.
    is_last: bool


def send(stream: IO[bytes], message: Order | ProcessReport) -> None:
    stream.write(pickle.dumps(message))
    stream.flush()
