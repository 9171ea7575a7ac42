"""Replies to the server's questions: from stubs, as recorded, or by declining."""

import contextlib
from collections.abc import Sequence
from typing import Any

from mcp_replay.chaos_server.recorded import RecordedReply
from mcp_replay.client.questions import DeclinedError, QuestionAnswerer, Stubs
from mcp_replay.client.unwrapping import Result
from mcp_replay.drift.comparison import CannotSend
from mcp_replay.drift.rerun import Secrets
from mcp_replay.protocol import names
from mcp_replay.protocol.message import Message, error_response, result_response
from mcp_replay.protocol.rawjson import as_object


class _Decliner:
    """Without an asker, each of hundreds of questions would be declined with a warning."""

    async def elicit(self, params: dict[str, Any]) -> Result:
        return {"action": "decline"}

    async def sample(self, params: dict[str, Any]) -> str:
        return ""


class QuestionReplier:
    def __init__(self, stubs: Stubs, recorded: Sequence[RecordedReply], secrets: Secrets) -> None:
        self._answerer, self._secrets = QuestionAnswerer(stubs, _Decliner()), secrets
        stubbed = {
            names.ELICIT: stubs.forms,
            names.SAMPLE: stubs.replies or stubs.tool_use,
            names.LIST_ROOTS: stubs.roots,
        }
        self._recorded = [each for each in recorded if not stubbed.get(each.method)]

    async def __call__(self, question: Message) -> Message:
        fitting = [each for each in self._recorded if each.method == question.method]
        fitting.sort(key=lambda each: each.question != question.param("message"))
        for reply in fitting[:1]:
            with contextlib.suppress(CannotSend):
                return result_response(question.id, self._secrets.fill(reply.result))
        try:
            result = await self._answerer.answer(question.method, as_object(question.params()))
        except DeclinedError as declined:
            return error_response(question.id, declined.code, declined.for_server)
        return result_response(question.id, result)
