"""What an answers file holds. docs/answers.md describes it for users."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

from mcp_replay.faults.scenario.format import When

FORMAT_VERSION = 1
Form = Literal["text", "structured", "tool_error", "result", "error"]
FORMS: tuple[Form, ...] = get_args(Form)
# Takes a request's params. It raises `CallbackError` if it fails.
Producer = Callable[[dict[str, Any]], tuple[Form, Any]]


@dataclass(frozen=True, eq=False)
class Answer:
    """One entry under `answers:`, or one function."""

    when: When
    place: str  # File and line.
    produce: Producer
    is_function: bool = False  # If so, it may take long.
    tool: dict[str, Any] | None = None  # As the function's signature defines it.
    usual_methods = ("tools/call",)

    @property
    def seed(self) -> str:
        return repr(self.when)


@dataclass
class AnswerSet:
    """The content of one file or of several."""

    answers: list[Answer] = field(default_factory=list)
    tools: list[tuple[When, dict[str, Any]]] = field(default_factory=list)  # With their servers.
