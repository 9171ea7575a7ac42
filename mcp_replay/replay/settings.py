"""The settings of a replay and of a take, checked once for the command line and for Python."""

from collections.abc import Collection, Sequence

from mcp_replay.cassette.format import TakeSettings
from mcp_replay.cassette.variables import Variables
from mcp_replay.errors import UsageError
from mcp_replay.protocol.eras import FIRST_STATELESS_VERSION


def take_settings(
    ignore: Sequence[str],
    ignore_result: Sequence[str],
    variables: Variables,
    redact_env: Sequence[str],
    redact: Sequence[str],
    keep: Sequence[str],
) -> TakeSettings:
    check_pointers(ignore, ignore_result)
    return TakeSettings(
        list(ignore),
        list(ignore_result),
        variables.names,
        list(redact_env),
        bool(redact),
        list(keep),
    )


def check_pointers(ignore: Sequence[str], ignore_result: Sequence[str]) -> None:
    for flag, pointers, root, example in (
        ("--ignore", ignore, "params", "/arguments/timestamp"),
        ("--ignore-result", ignore_result, "result", "/structuredContent/created"),
    ):
        for pointer in pointers:
            if not pointer.startswith("/") or pointer.startswith(f"/{root}/"):
                raise UsageError(
                    f"{flag} '{pointer}': write a JSON pointer from inside {root}, "
                    f"such as {example}"
                )


def check_speed(speed: float | None) -> None:
    if speed is not None and not speed > 0:
        raise UsageError("--speed must be above 0. Leave it out for instant replay")


def needs_adapted_probe(pinned_version: str | None, recorded_methods: Collection[str]) -> bool:
    """Our own client should meet a cassette in its era, though its recorder never probed."""
    return pinned_version == FIRST_STATELESS_VERSION or not (
        pinned_version or "initialize" in recorded_methods
    )
