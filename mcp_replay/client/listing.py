"""Fetches a list, following `nextCursor` through all its pages."""

from dataclasses import dataclass
from typing import Any

from mcp_replay.client.session import ClientSession
from mcp_replay.client.unwrapping import Result, items_in
from mcp_replay.protocol.names import LIST_ITEMS
from mcp_replay.protocol.rawjson import as_list, as_object, canonical

_MOST_PAGES = 10_000


@dataclass(slots=True)
class Listing:
    """The pages that a list method returned."""

    method: str
    pages: list[Result]
    problem: str | None = None  # Why it may be incomplete.

    @property
    def items(self) -> list[dict[str, Any]]:
        return [item for page in self.pages for item in page[LIST_ITEMS[self.method]]]

    @property
    def result(self) -> Result:
        """All pages merged into one result."""
        whole = self.pages[0] | {LIST_ITEMS[self.method]: self.items}
        return {name: part for name, part in whole.items() if name != "nextCursor"}


async def list_all(session: ClientSession, method: str) -> Listing:
    listing, params = Listing(method, []), dict[str, Any]()
    cursors: set[bytes] = set()
    contents: set[bytes] = set()
    while len(listing.pages) < _MOST_PAGES:
        page = await session.result(method, params)
        items = items_in(page, LIST_ITEMS[method], method)
        is_repeat = bool(items) and canonical(items) in contents
        if not is_repeat:
            listing.pages.append(page)
        cursor = page.get("nextCursor")
        if is_repeat or canonical(cursor) in cursors:
            listing.problem = f"{method}: the server's pages go round in a loop"
        if cursor is None or listing.problem:
            return listing
        contents.add(canonical(items))
        cursors.add(canonical(cursor))
        params = {"cursor": cursor}
    listing.problem = f"{method}: the list has not ended after {_MOST_PAGES:,} pages"
    return listing


def needs_arguments(prompt: dict[str, Any]) -> bool:
    return any(as_object(each).get("required") for each in as_list(prompt.get("arguments")))
