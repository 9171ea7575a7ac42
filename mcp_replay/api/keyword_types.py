"""The keywords, for type checkers. `make generate` writes this file from their declarations."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, TypedDict

from mcp_replay.replay.config import Match

Word = str | os.PathLike[str]
ServerSpec = str | Sequence[Word] | Mapping[str, Any]


class Options(TypedDict, total=False):
    record_mode: Literal["none", "once", "new_episodes", "all", "check"] | None
    listen: Literal["stdio", "http", "sse"] | None
    live: str | Sequence[str] | None
    ignore: str | Sequence[str] | None
    vars: Mapping[str, Word] | None
    read_only: str | Sequence[str] | None
    speed: float | None
    adapt_era: bool | None
    strict: bool | None
    allow_inexact: bool | None
    match: Match | Mapping[str, Match | Callable[[Any, Any], object]] | None
    loose: str | Sequence[str] | None
    on_miss: Literal["error", "tool-error", "generate", "live"] | None
    ignore_result: str | Sequence[str] | None
    redact: str | Sequence[str] | None
    redact_env: str | Sequence[str] | None
    keep: str | Sequence[str] | None
    no_default_redaction: bool | None
    server: ServerSpec | None
    servers: Mapping[str, ServerSpec] | None
    config: Word | None
    faults: Word | Mapping[str, Any] | Sequence[Word | Mapping[str, Any]] | None
    answers: Word | Mapping[str, Any] | Sequence[Word | Mapping[str, Any]] | None
    max_message_size: str | int | None
