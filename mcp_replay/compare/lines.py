"""Aligns the lines of two texts, in a time that grows only with their length."""

from collections import Counter
from collections.abc import Container, Sequence
from difflib import Match, SequenceMatcher

_MOST_LINES = 200  # difflib's own time can grow with the cube of their number.


class LineMatcher(SequenceMatcher[str]):
    """In long texts, it finds its way back after a change by a line that each has only once."""

    def __init__(self, old: Sequence[str], new: Sequence[str]) -> None:
        super().__init__(None, old, new, autojunk=False)
        self._old, self._new = old, new

    def get_matching_blocks(self) -> list[Match]:
        old, new = self._old, self._new
        if max(len(old), len(new)) <= _MOST_LINES:
            return super().get_matching_blocks()
        ours, theirs = Counter(old), Counter(new)
        unique = {line for line, count in ours.items() if count == theirs[line] == 1}
        blocks, i, j = [], 0, 0
        while i < len(old) or j < len(new):
            size = 0
            while i + size < len(old) and j + size < len(new) and old[i + size] == new[j + size]:
                size += 1
            blocks.append(Match(i, j, size))
            i, j = self._end_of_change(i + size, j + size, unique)
        return [*(each for each in blocks if each.size), Match(len(old), len(new), 0)]

    def _end_of_change(self, i: int, j: int, unique: Container[str]) -> tuple[int, int]:
        old, new = self._old, self._new
        ours: dict[str, int] = {}
        theirs: dict[str, int] = {}
        old_end, new_end = len(old), len(new)
        for step in range(max(len(old) - i, len(new) - j)):
            lines = []
            for text, place, seen in ((old, i + step, ours), (new, j + step, theirs)):
                if place < len(text) and text[place] in unique:
                    seen[text[place]] = place
                    lines.append(text[place])
            if shared := [each for each in lines if each in ours and each in theirs]:
                old_end, new_end = ours[shared[0]], theirs[shared[0]]
                break
        while old_end > i and new_end > j and old[old_end - 1] == new[new_end - 1]:
            old_end, new_end = old_end - 1, new_end - 1
        return old_end, new_end
