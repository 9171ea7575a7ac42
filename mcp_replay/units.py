"""Sizes as people type them."""

import re

from mcp_replay.errors import UsageError

_BYTES_PER_UNIT = {
    "b": 1,
    "kb": 10**3,
    "mb": 10**6,
    "gb": 10**9,
    "kib": 2**10,
    "mib": 2**20,
    "gib": 2**30,
}
_QUANTITY = re.compile(r"\s*([0-9]{1,15}(?:\.[0-9]+)?)\s*([a-zA-Z]*)\s*")


def parse_size(text: str) -> int:
    quantity = _QUANTITY.fullmatch(text)
    if quantity and not quantity[2]:
        raise UsageError(f"'{text}' has no unit: write {quantity[1]}B or {quantity[1]}MiB")
    if not quantity or quantity[2].lower() not in _BYTES_PER_UNIT:
        raise UsageError(f"'{text}' is not a size: write it like 64KiB or 10MB")
    return int(float(quantity[1]) * _BYTES_PER_UNIT[quantity[2].lower()])
