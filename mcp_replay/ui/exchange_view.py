"""One exchange for the page: each message, and what a fault made of the server's answer."""

import difflib
import re
from bisect import bisect_left
from typing import Any

from mcp_replay.journal import Received, Sent, ServerAnswered, of_type
from mcp_replay.protocol import names
from mcp_replay.protocol.message import Message
from mcp_replay.protocol.rawjson import as_list, as_object
from mcp_replay.ui.traffic import Row
from mcp_replay.ui.views import as_text, indented

_LONGEST_COMPARED = 4000
_CONTEXT = 1000
_LONGEST_MARKED = 30_000
_UNSEEN = re.compile("[\0-\t\v-\x1f\x7f\u2028\u2029\ufeff]")

_Marked = list[tuple[str, bool]]  # Pieces of a text, and whether each differs.


def row_view(row: Row) -> dict[str, Any]:
    received, answered = of_type(Received, row.events), of_type(ServerAnswered, row.events)
    true_answer = answered[0].whole if answered else None
    is_delivered = any(each.whole == true_answer for each in received)
    altered = next((each for each in received if each.source and not each.status), None)
    marked: dict[int, _Marked] = {}
    if true_answer is not None and altered is not None and not is_delivered:
        marked[id(answered[0])], marked[id(altered)] = _marked(true_answer, altered.whole)
    messages, seen = [], set()
    for each in row.events:
        if isinstance(each, ServerAnswered) and is_delivered:
            continue
        is_repeat = isinstance(each, Received) and bool(each.source) and each.whole in seen
        seen.add(each.whole if isinstance(each, Received) else None)
        text = indented(each.whole.encode()) if each.whole else each.text
        shown = {"caption": _caption(row, each, is_repeat), "after": each.t - row.began}
        content = {"marked": marked[id(each)]} if id(each) in marked else {"text": text}
        messages.append(shown | content)
    return {
        "miss": _miss_report(received) if row.status == "miss" else None,
        "warning": row.warning,
        "call": call_view(row.request),
        "messages": messages,
        "outcome": _outcome(row, received) if row.events and row.fault else None,
    }


def call_view(request: Message) -> dict[str, Any] | None:
    if request.method not in names.CALL_METHODS:
        return None
    arguments = as_text(as_object(request.param("arguments")))
    return {"method": request.method, "target": request.target, "arguments": arguments}


def _miss_report(received: list[Received]) -> str | None:
    for each in received:
        answer = Message(each.whole.encode())
        blocks = as_list(answer.result().get("content"))
        if text := answer.error().get("message") or (blocks and as_object(blocks[0]).get("text")):
            return str(text)
    return None


def _caption(row: Row, event: object, is_repeat: bool) -> str:
    if isinstance(event, Sent):
        return "Client → server"
    if isinstance(event, ServerAnswered):
        return "What the server answered"
    if is_repeat:
        return "What the client received again"
    written = row.exchange.written if row.exchange else 0
    if isinstance(event, Received) and event.source and written > len(event.whole.encode()):
        return f"The start of what the client received, which had {written:,} bytes"
    return "What the client received" if row.fault else "Server → client"


def _outcome(row: Row, received: list[Received]) -> str | None:
    """Says so if no answer reached the client."""
    if any(each.source for each in received):
        return None
    lacking = "no answer" if any(each.whole for each in received) else "nothing at all"
    if row.status == "running":
        return f"So far, the client has received {lacking}."
    return f"The exchange ended, and the client had received {lacking}."


def _marked(first: str, second: str) -> tuple[_Marked, _Marked]:
    start = _common_start(first, second)
    end = _common_start(first[start:][::-1], second[start:][::-1])
    middles = [each[start : len(each) - end] for each in (first, second)]
    sides: list[_Marked] = [[(each[:_LONGEST_MARKED], True)] for each in middles]
    if sum(map(len, middles)) <= _LONGEST_COMPARED:
        ours, theirs = (re.findall(r"\w+|\W", each) for each in middles)
        steps = difflib.SequenceMatcher(None, ours, theirs, autojunk=False).get_opcodes()
        sides = [
            [("".join(ours[a:b]), step != "equal") for step, a, b, _, _ in steps],
            [("".join(theirs[a:b]), step != "equal") for step, _, _, a, b in steps],
        ]
    before, after = first[:start], first[len(first) - end :]
    before = f"…{before[-_CONTEXT:]}" if start > _CONTEXT else before
    after = f"{after[:_CONTEXT]}…" if end > _CONTEXT else after
    ours_marked, theirs_marked = (
        [(_visible(text), differs) for text, differs in [(before, False), *side, (after, False)]]
        for side in sides
    )
    return ours_marked, theirs_marked


def _common_start(first: str, second: str) -> int:
    """Its length. A bisection, since answers may have megabytes."""
    return bisect_left(range(len(first)), True, key=lambda i: not second.startswith(first[: i + 1]))


def _visible(text: str) -> str:
    return _UNSEEN.sub(lambda found: found[0].encode("unicode_escape").decode(), text)
