"""Puts the server's questions and sign-in prompts to the user of the page."""

import asyncio
import itertools
from typing import Any

from mcp_replay.auth.settings import Hide
from mcp_replay.client.questions import ACTIONS
from mcp_replay.client.unwrapping import Result
from mcp_replay.protocol.rawjson import as_object
from mcp_replay.ui.changes import Changes


class PagePerson:
    """The prompts that are open on the page. Each waits until the user answers it."""

    def __init__(self, changes: Changes, home: str, hide: Hide) -> None:
        self._hide = hide
        self.home: str | None = home
        self.sign_in_link: str | None = None
        self.sign_in_failure: str | None = None
        self.questions: dict[int, dict[str, Any]] = {}
        self._changes = changes
        self._ids = itertools.count(1)
        self._awaited: dict[int, asyncio.Future[dict[str, Any]]] = {}

    async def elicit(self, params: dict[str, Any]) -> Result:
        given = await self._ask("form", params)
        action = given.get("action")
        answer: Result = {"action": action if action in ACTIONS else "cancel"}
        if answer["action"] == "accept" and params.get("mode") != "url":
            answer["content"] = as_object(given.get("content"))
        return answer

    async def sample(self, params: dict[str, Any]) -> str:
        return str((await self._ask("sampling", params)).get("text") or "")

    async def token(self, server_url: str, why: str) -> str:
        return str((await self._ask("token", {"why": why})).get("text") or "")

    def hide(self, secret: str, name: str) -> None:
        self._hide(secret, name)

    def visit(self, link: str, server_url: str) -> None:
        self.sign_in_link, self.sign_in_failure = link, None
        self._changes.note()

    def signed_in(self, failure: str | None) -> None:
        self.sign_in_link, self.sign_in_failure = None, failure
        self._changes.note()

    def answer(self, question: int, given: dict[str, Any]) -> None:
        awaited = self._awaited.get(question)
        if awaited and not awaited.done():
            awaited.set_result(given)

    async def _ask(self, kind: str, params: dict[str, Any]) -> dict[str, Any]:
        number = next(self._ids)
        self.questions[number] = {"id": number, "kind": kind, "params": params}
        self._awaited[number] = asyncio.get_running_loop().create_future()
        self._changes.note()
        try:
            return await self._awaited[number]
        finally:
            del self.questions[number], self._awaited[number]
            self._changes.note()
