"""`replay.answer`: passes a written answer to servers that are running."""

import json
from collections.abc import Callable
from typing import Any

from mcp_replay.answers.format import FORMS
from mcp_replay.answers.functions import producer_of, tool_of
from mcp_replay.answers.loading import read_answer
from mcp_replay.errors import UsageError, explaining
from mcp_replay.faults.scenario.format import When
from mcp_replay.journal import AnswerAdded
from mcp_replay.runs.run import Run
from mcp_replay.utils.callbacks import callback_for
from mcp_replay.utils.spelling import suggestion


def add_answer(
    run: Run, function: Callable[..., object] | None, given: dict[str, Any], place: str
) -> None:
    """`given` holds the keys of an answer and those of its `when`, side by side."""
    if not (function is None or callable(function)):
        raise UsageError("answer: give a function, or a keyword such as text= or structured=")
    keys = *FORMS, *When.__struct_fields__, "when"
    for name in given.keys() - keys:
        shown, *known = map(run.config.option_style.name_of, (name, *keys))
        raise UsageError(f"answer: no keyword '{shown}'. {suggestion(shown, known)}")
    when = {name: part for name, part in given.items() if name not in (*FORMS, "when")}
    rule = {name: given[name] for name in FORMS if name in given}
    with explaining("answer", UsageError, TypeError, ValueError):
        text = json.dumps({"when": when | given.get("when", {}), **rule}, allow_nan=False)
        producer = function and producer_of(function)
        read_answer(text, place, producer)
    event = AnswerAdded(text, place)
    if function is not None and producer is not None:
        callback = callback_for(producer)
        run.callbacks.append(callback)
        event.callback = callback.port, callback.token
        if run.config.source == "answers" and isinstance(when.get("tool"), str):
            event.tool = tool_of(when["tool"], function)
    run.endpoints.note(event)
