"""The rules for a client's answers to the server's questions, in either era."""

from collections.abc import Iterator
from typing import Any

from mcp_replay.protocol import names
from mcp_replay.protocol.eras import FIRST_STATELESS_VERSION
from mcp_replay.protocol.message import Message
from mcp_replay.protocol.rawjson import as_list, as_object, canonical
from mcp_replay.protocol.rules import Breach
from mcp_replay.protocol.rules.capabilities import TASKS_VERSION, Agreement, declares
from mcp_replay.protocol.rules.own_tasks import OwnTasks

_REQUIRED = {
    names.ELICIT: ("action",),
    names.SAMPLE: ("role", "content", "model"),
    names.LIST_ROOTS: ("roots",),
}
_FIRST_WITH_ELICITATION = "2025-06-18"
_FIRST_WITH_MODES_AND_TOOLS = "2025-11-25"


class Questions:
    """The server's requests on one connection of the handshake era."""

    def __init__(self, ever_asked: set[bytes], *, is_ordered: bool) -> None:
        self._is_ordered = is_ordered  # Over HTTP, one message may overtake another.
        self._own_tasks = OwnTasks(is_ordered=is_ordered)
        self._ever_asked = ever_asked  # On any connection: an answer may outlive its own.
        self._asked: dict[bytes, Message] = {}
        self._answered: set[bytes] = set()
        self._progress: dict[bytes, float | None] = {}  # The last value, by token.
        self._finished: set[bytes] = set()  # The tokens of the answered requests.

    def note(self, question: Message) -> None:
        self._ever_asked.add(question.id_key)
        self._asked[question.id_key] = question
        self._answered.discard(question.id_key)
        if "progressToken" in question.meta:
            token = canonical(question.meta["progressToken"])
            self._progress[token] = None
            self._finished.discard(token)

    def note_refusal(self, answer_keys: list[bytes]) -> None:
        self._answered.difference_update(answer_keys)

    def was_asked(self, answer: Message) -> bool:
        return answer.id_key in self._ever_asked

    def check_answer(self, answer: Message, agreement: Agreement) -> Iterator[Breach]:
        question = self._asked.get(answer.id_key)
        if question is None or answer.id_key in self._answered:
            # An error may also be about a line that the client could not read.
            if not answer.is_error and (question or not self.was_asked(answer)):
                yield "answer", "answers no request that the server has open"
            return
        self._answered.add(answer.id_key)
        if "progressToken" in question.meta and "task" not in answer.result():
            self._finished.add(canonical(question.meta["progressToken"]))
        if answer.is_error:
            if question.method == "ping":
                yield "answer", "answers ping with an error"
            return
        params, result = as_object(question.params()), answer.result()
        task = question.meta.get(names.RELATED_TASK)
        is_related = as_object(result.get("_meta")).get(names.RELATED_TASK) == task
        if agreement.version == TASKS_VERSION:
            if task and not is_related and not question.method.startswith("tasks/"):
                yield "tasks", f"answers {question.method} without its {names.RELATED_TASK}"
            yield from self._own_tasks.check_answer(
                question.method, params, result, agreement.client
            )
        if not ("task" in params and "task" in result):
            yield from _check_result(question.method, params, result, agreement)

    def check_progress(self, params: dict[str, Any]) -> Iterator[Breach]:
        token, told = canonical(params.get("progressToken")), params.get("progress")
        if token not in self._progress:
            yield "progress", "has a token that the server did not give"
        elif self._is_ordered and token in self._finished:
            yield "progress", "is about a request that the client has answered"
        elif isinstance(told, int | float):
            last, self._progress[token] = self._progress[token], told
            if self._is_ordered and last is not None and told <= last:
                yield "progress", "has a progress that does not increase"


def check_inputs(
    questions: dict[str, Any], params: dict[str, Any], meta: dict[str, Any]
) -> Iterator[Breach]:
    """The `inputResponses` of a stateless request, against the `inputRequests` that it answers."""
    capabilities = as_object(meta.get(names.CLIENT_CAPABILITIES))
    agreement = Agreement(FIRST_STATELESS_VERSION, client=capabilities)
    for key, result in as_object(params.get("inputResponses")).items():
        question = as_object(questions.get(key))
        method, asked = str(question.get("method")), as_object(question.get("params"))
        yield from _check_result(method, asked, as_object(result), agreement)


def _check_result(
    method: str, params: dict[str, Any], result: dict[str, Any], agreement: Agreement
) -> Iterator[Breach]:
    if problem := _result_problem(method, params, result):
        yield "answer", f"answers {method} {problem}"
    needed = _needed_capability(method, params, agreement)
    if needed and not declares(agreement.client, *needed.split(".")):
        yield "capabilities", f"answers {method}, though the client did not declare {needed}"


def _result_problem(method: str, params: dict[str, Any], result: dict[str, Any]) -> str | None:
    if missing := [name for name in _REQUIRED.get(method, ()) if name not in result]:
        return f"without {' and '.join(missing)}"
    if method == "ping" and result.keys() - {"_meta", "resultType"}:
        return "with a result that is not empty"
    if method == names.ELICIT and result["action"] not in ("accept", "decline", "cancel"):
        return "with an action that does not exist"
    if method == names.LIST_ROOTS:
        uris = (str(as_object(each).get("uri")) for each in as_list(result["roots"]))
        is_local = all(each.lower().startswith("file://") for each in uris)
        return None if is_local else "with a root that is not a file:// URI"
    return _sample_problem(params, result) if method == names.SAMPLE else None


def _sample_problem(params: dict[str, Any], result: dict[str, Any]) -> str | None:
    if result["role"] not in ("user", "assistant"):
        return "with a role that does not exist"
    blocks = as_list(result["content"]) or [result["content"]]
    uses_tool = any(as_object(each).get("type") == "tool_use" for each in blocks)
    mode = as_object(params.get("toolChoice")).get("mode")
    broken_mode = "none" if uses_tool else "required"
    return f"against the toolChoice {mode}" if mode == broken_mode else None


def _needed_capability(method: str, params: dict[str, Any], agreement: Agreement) -> str | None:
    version = agreement.version
    if not version or (method == names.ELICIT and version < _FIRST_WITH_ELICITATION):
        return None
    if version >= _FIRST_WITH_MODES_AND_TOOLS:
        if method == names.SAMPLE and ("tools" in params or "toolChoice" in params):
            return "sampling.tools"
        if method == names.ELICIT and params.get("mode") == "url":
            return "elicitation.url"
        # A declaration without any mode means forms.
        if method == names.ELICIT and declares(agreement.client, "elicitation", "url"):
            return "elicitation.form"
    return names.QUESTION_CAPABILITIES.get(method)
