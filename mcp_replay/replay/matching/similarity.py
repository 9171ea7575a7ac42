"""Ranks texts by how much of a new one they hold, in the same order."""

import heapq
from itertools import accumulate

_GAP = 0xFF  # No UTF-8 holds this byte.


class Texts:
    """Finds the longest common subsequence with all texts at once, by the bit-parallel method.

    One integer has a bit for each byte of each text. The gaps stop a carry from crossing over.
    """

    def __init__(self, texts: list[bytes]) -> None:
        self._lengths = list(map(len, texts))
        self._starts = list(accumulate((each + 1 for each in self._lengths[:-1]), initial=1))
        self._joined = b"".join(bytes([_GAP]) + each for each in texts)
        self._places: dict[int, int] = {}

    def closest(self, text: bytes, most: int) -> list[int]:
        """Their indexes, the closest first. In a tie, the earlier text wins."""
        unmatched = inside = (1 << len(self._joined)) - 1 - self._places_of(_GAP)
        for byte in reversed(text):  # The texts end at their lowest bits.
            found = unmatched & self._places_of(byte)
            unmatched = ((unmatched + found) | (unmatched ^ found)) & inside
        bits = f"{unmatched:0{len(self._joined)}b}"
        shares = [
            bits.count("0", start, start + length) / (length + len(text)) if length or text else 1
            for start, length in zip(self._starts, self._lengths, strict=True)
        ]
        return heapq.nlargest(most, range(len(shares)), key=shares.__getitem__)

    def _places_of(self, byte: int) -> int:
        if byte not in self._places:
            digits = b"0" * byte + b"1" + b"0" * (255 - byte)
            self._places[byte] = int(self._joined.translate(digits), 2)
        return self._places[byte]
