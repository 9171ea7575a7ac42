"""Ends a capture together with the other runs of its test, so that all are kept or none."""

from collections.abc import Sequence

from mcp_replay.capture.capture import Capture
from mcp_replay.errors import McpReplayError, RunFailedError
from mcp_replay.runs.conclusion import Conclusion
from mcp_replay.runs.run import Run


def conclude(
    runs: Sequence[Run], capture: Capture | None, client_failure: str | None
) -> tuple[list[str], McpReplayError | None]:
    """Returns the failures of the runs, and the error that fails them or a refused recording."""
    own: list[str] = []
    if capture is not None:
        capture.is_over = True
        runs = [*runs, *capture.runs.values()]
        own = capture.failures(is_client_done=client_failure is None)
    conclusion = Conclusion(runs, client_failure or ("the run failed" if own else None))
    error, failures = conclusion.settle(), [*own, *conclusion.failures]
    if capture is not None:
        capture.end(keeps=not (client_failure or failures or error))
    return failures, RunFailedError("\n".join(failures)) if failures else error
