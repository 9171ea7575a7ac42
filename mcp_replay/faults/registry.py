"""Every kind of fault, by name and by family. Each public class in these modules is a kind."""

from types import ModuleType

from mcp_replay.faults.fault import Fault, Side
from mcp_replay.faults.kinds import (
    framing,
    http,
    jsonrpc,
    paging,
    process,
    results,
    size,
    stateless,
    tasks,
    timing,
)
from mcp_replay.faults.server.kinds import (
    bad_arguments,
    bad_requests,
    cancelling,
    concurrency,
    leaving,
    opening,
    pace,
    questions,
    quirks,
    sessions,
)


def _families(*modules: ModuleType) -> dict[str, list[type[Fault]]]:
    return {
        (module.__doc__ or "").rstrip("."): [
            member
            for name, member in vars(module).items()
            if isinstance(member, type) and issubclass(member, Fault)
            if member.__module__ == module.__name__ and not name.startswith("_")
        ]
        for module in modules
    }


FAMILIES: dict[Side, dict[str, list[type[Fault]]]] = {
    "client": _families(
        process, timing, size, framing, jsonrpc, results, paging, http, stateless, tasks
    ),
    "server": _families(
        *(cancelling, leaving, questions, opening, concurrency, sessions, pace),
        *(quirks, bad_arguments, bad_requests),
    ),
}
KINDS = {
    kind.kind(): kind for side in FAMILIES.values() for family in side.values() for kind in family
}
