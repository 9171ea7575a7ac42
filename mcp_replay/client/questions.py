"""Answers a server's questions: from stubs, by asking on a terminal, or by declining."""

import asyncio
import itertools
from dataclasses import dataclass, field
from typing import Any, Protocol

from mcp_replay.client.unwrapping import Result
from mcp_replay.errors import BadAnswerError
from mcp_replay.protocol import names
from mcp_replay.protocol.rawjson import as_list, as_object
from mcp_replay.protocol.schemas import defaults_of
from mcp_replay.protocol.validation import known_errors
from mcp_replay.utils import logs, prompts
from mcp_replay.utils.terminal import shorten

ACTIONS = ("accept", "decline", "cancel")

_USER_REJECTED = -1


class DeclinedError(BadAnswerError):
    """We declined a server's question. `code` and `for_server` make the error that it gets."""

    def __init__(self, text: str, code: int, for_server: str) -> None:
        super().__init__(text)
        self.code, self.for_server = code, for_server


@dataclass(frozen=True, slots=True)
class Stubs:
    """Prepared answers to questions. Those of one kind are used in turn, and the last repeats."""

    forms: list[dict[str, Any]] = field(default_factory=list)
    replies: list[Result] = field(default_factory=list)
    tool_use: tuple[str, dict[str, Any]] | None = None
    roots: list[dict[str, str]] = field(default_factory=list)


class Asker(Protocol):
    """Puts a server's questions to a person, at a terminal or on the web page."""

    async def elicit(self, params: dict[str, Any]) -> Result: ...

    async def sample(self, params: dict[str, Any]) -> str:
        """The reply's text. An empty string declines the request."""


class QuestionAnswerer:
    """The client capabilities that we declare, and the handler of the matching requests."""

    def __init__(self, stubs: Stubs, asker: Asker | None) -> None:
        self._tool_uses = itertools.count(1)
        self.capabilities: dict[str, Any] = {
            "elicitation": {"form": {}, "url": {}},
            "sampling": {"tools": {}},
        }
        if stubs.roots:  # To some servers, an empty list means that nothing may be read.
            self.capabilities["roots"] = {}
        self._stubs, self._asker = stubs, asker
        self._forms, self._replies = _in_turn(stubs.forms), _in_turn(stubs.replies)
        self._one_at_a_time = asyncio.Lock()

    async def answer(self, method: str, params: dict[str, Any]) -> Result:
        if method == "ping":
            return {}
        if method == names.LIST_ROOTS:
            return {"roots": self._stubs.roots}
        if method not in (names.ELICIT, names.SAMPLE):
            text = f"the server asks for '{shorten(method, 100)}', which a client does not have"
            raise DeclinedError(text, names.METHOD_NOT_FOUND, "Method not found")
        async with self._one_at_a_time:
            with prompts.timeouts_paused():
                handle = self._elicit if method == names.ELICIT else self._sample
                return await handle(params)

    async def answer_all(self, input_requests: dict[str, Any]) -> dict[str, Result]:
        questions = {key: as_object(each) for key, each in input_requests.items()}
        return {
            key: await self.answer(str(each.get("method")), as_object(each.get("params")))
            for key, each in questions.items()
        }

    async def _elicit(self, params: dict[str, Any]) -> Result:
        question = shorten(str(params.get("message")), 200)
        if (stub := next(self._forms, None)) is not None:
            if params.get("mode") == "url":
                logs.info(f"{question} ({params.get('url')})")
            return _filled(stub, params)
        if self._asker is not None:
            return await self._asker.elicit(params)
        logs.warning(f"declined the question '{question}': --elicit-stub JSON answers it")
        return {"action": "decline"}

    async def _sample(self, params: dict[str, Any]) -> Result:
        if self._stubs.tool_use and not _holds_tool_result(params):
            name, arguments = self._stubs.tool_use
            use_id = f"call-{next(self._tool_uses)}"
            use = {"type": "tool_use", "id": use_id, "name": name, "input": arguments}
            return model_reply({"content": [use], "stopReason": "toolUse"})
        if (reply := next(self._replies, None)) is not None:
            return reply
        if self._stubs.tool_use:  # Another tool call could make the server loop for ever.
            return text_reply("")
        text = "declined the server's request for a model's reply"
        if self._asker is None:
            text += ": --sampling-stub TEXT answers it"
        elif typed := await self._asker.sample(params):
            return text_reply(typed)
        raise DeclinedError(text, _USER_REJECTED, "User rejected sampling request")


def text_reply(text: str) -> Result:
    return model_reply({"content": {"type": "text", "text": text}})


def model_reply(fields: dict[str, Any]) -> Result:
    return {"role": "assistant", "model": "mcp-replay-stub", "stopReason": "endTurn"} | fields


def _in_turn(stubs: list[Result]) -> "itertools.chain[Result]":
    return itertools.chain(stubs, itertools.cycle(stubs[-1:]))


def _filled(stub: dict[str, Any], params: dict[str, Any]) -> Result:
    fields = as_object(as_object(params.get("requestedSchema")).get("properties"))
    action, content = "accept", stub
    if "_action" in stub or "_content" in stub:
        rest = {name: part for name, part in stub.items() if name != "_action"}
        action, content = stub.get("_action", action), stub.get("_content", rest)
    elif stub.get("action") in ACTIONS and "action" not in fields:  # A whole MCP result.
        action, content = stub["action"], stub.get("content", {})
    if action != "accept" or params.get("mode") == "url":
        return {"action": action}
    content = defaults_of({"properties": fields}) | as_object(content)
    if known_errors(as_object(params.get("requestedSchema")), content):
        logs.warning(f"the stub does not fit the server's form, which has: {', '.join(fields)}")
    return {"action": action, "content": content}


def _holds_tool_result(params: dict[str, Any]) -> bool:
    content = as_object(next(reversed(as_list(params.get("messages"))), None)).get("content")
    blocks = as_list(content) or [content]
    return any(as_object(each).get("type") == "tool_result" for each in blocks)
