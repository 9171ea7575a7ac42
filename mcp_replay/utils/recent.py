"""A bounded cache."""

from typing import TypeVar

Key = TypeVar("Key")
Item = TypeVar("Item")


class Recent(dict[Key, Item]):
    """A dict whose `add` evicts the oldest item when it is full."""

    def __init__(self, most: int) -> None:
        self._most = most

    def add(self, key: Key, item: Item) -> Item | None:
        """Returns the evicted item, if any."""
        self[key] = item
        return self.pop(next(iter(self))) if len(self) > self._most else None
