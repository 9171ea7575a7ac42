"""Tasks, as both eras report them."""

from typing import Any

_USUAL_PAUSE, _LEAST_PAUSE, _MOST_PAUSE = 0.5, 0.02, 30


def is_running(task: dict[str, Any]) -> bool:
    return task.get("status") == "working"


def pause_after(task: dict[str, Any]) -> float:
    """The seconds until the next poll."""
    asked = task.get("pollIntervalMs", task.get("pollInterval"))
    seconds = asked / 1000 if isinstance(asked, int | float) else _USUAL_PAUSE
    return min(max(seconds, _LEAST_PAUSE), _MOST_PAUSE)
