"""Sizes and durations as people type them."""

import re
from collections.abc import Mapping

from mcp_replay.errors import UsageError, explaining

_BYTES = {"B": 1, "KB": 10**3, "KiB": 2**10, "MB": 10**6, "MiB": 2**20, "GB": 10**9, "GiB": 2**30}
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}
_SPELLED_OUT = {
    **dict.fromkeys(("byte", "bytes"), "b"),
    **dict.fromkeys(("msec", "millisecond", "milliseconds"), "ms"),
    **dict.fromkeys(("sec", "secs", "second", "seconds"), "s"),
    **dict.fromkeys(("min", "mins", "minute", "minutes"), "m"),
    **dict.fromkeys(("hour", "hours"), "h"),
}
_QUANTITY = r"\s*([0-9]{1,15}(?:\.[0-9]+)?|\.[0-9]+)\s*([a-zA-Z]*)\s*"


def parse_size(text: str) -> int:
    return int(_parse(text, _BYTES, ("B", "MiB"), "a size: write it like 64KiB or 10MB"))


def parse_duration(text: str) -> float:
    """In seconds."""
    return _parse(text, _SECONDS, ("s", "ms"), "a duration: write it like 500ms, 5s or 2m")


def seconds_of(text: str, flag: str) -> float:
    """The duration that an option gives."""
    with explaining(flag, UsageError):
        seconds = parse_duration(text)
    if seconds == 0:
        raise UsageError(f"{flag} must be above 0")
    return seconds


def format_size(size: int) -> str:
    unit = max((name for name in _BYTES if size % _BYTES[name] == 0), key=_BYTES.__getitem__)
    return f"{size // _BYTES[unit]}{unit}" if size else "0B"


def format_duration(seconds: float) -> str:
    return f"{seconds * 1000:.12g}ms" if 0 < seconds < 1 else f"{seconds:.12g}s"


def _parse(text: str, units: Mapping[str, float], readings: tuple[str, str], wanted: str) -> float:
    if quantity := re.fullmatch(_QUANTITY, text):
        number, unit = quantity[1], quantity[2].lower()
        if not unit:
            choices = " or ".join(number + each for each in readings)
            raise UsageError(f"'{text}' has no unit: write {choices}")
        for name, factor in units.items():
            if name.lower() == _SPELLED_OUT.get(unit, unit):
                return float(number) * factor
    raise UsageError(f"'{text}' is not {wanted}")
