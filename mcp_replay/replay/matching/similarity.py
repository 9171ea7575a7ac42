"""Ranks texts by how much of a new one they hold, in the same order."""

import functools
import heapq
from itertools import accumulate

_GAP = b"\xff" * 4  # In UTF-32, which has no such character.


class Texts:
    """Finds the longest common subsequence with all texts at once, by the bit-parallel method.

    One integer has a bit for each character of each text. Gaps stop a carry from crossing over.
    """

    def __init__(self, texts: list[str]) -> None:
        self._lengths = list(map(len, texts))
        self._starts = list(accumulate((each + 1 for each in self._lengths[:-1]), initial=1))
        joined = b"".join(_GAP + each.encode("utf-32-le", "surrogatepass") for each in texts)
        self._low, self._middle, self._high = joined[0::4], joined[1::4], joined[2::4]
        self._places_of = functools.cache(_places_of)

    def closest(self, text: str, most: int) -> list[int]:
        """Their indexes, the closest first. In a tie, the earlier text wins."""
        places_of = self._places_of
        unmatched = inside = (1 << len(self._low)) - 1 - places_of(self._high, 0xFF)
        for character in reversed(text):  # The texts end at their lowest bits.
            high, middle, low = ord(character).to_bytes(3)
            found = unmatched & places_of(self._low, low)
            found &= places_of(self._middle, middle) & places_of(self._high, high)
            unmatched = ((unmatched + found) | (unmatched ^ found)) & inside
        bits = f"{unmatched:0{len(self._low)}b}"
        shares = [
            bits.count("0", start, start + length) / (length + len(text)) if length or text else 1
            for start, length in zip(self._starts, self._lengths, strict=True)
        ]
        return heapq.nlargest(most, range(len(shares)), key=shares.__getitem__)


def _places_of(content: bytes, byte: int) -> int:
    return int(content.translate(b"0" * byte + b"1" + b"0" * (255 - byte)), 2)
