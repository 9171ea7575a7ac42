"""A memory that stays small."""

from typing import TypeVar

Key = TypeVar("Key")
Item = TypeVar("Item")


class Recent(dict[Key, Item]):
    def __init__(self, most: int) -> None:
        self._most = most

    def add(self, key: Key, item: Item) -> Item | None:
        """Returns the oldest item, if it had to go."""
        self[key] = item
        return self.pop(next(iter(self))) if len(self) > self._most else None
