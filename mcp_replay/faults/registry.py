"""Every kind of fault, by name and by family. Each public class in these modules is a kind."""

from mcp_replay.faults.fault import Fault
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

FAMILIES: dict[str, list[type[Fault]]] = {
    (module.__doc__ or "").rstrip("."): [
        member
        for name, member in vars(module).items()
        if isinstance(member, type) and issubclass(member, Fault)
        if member.__module__ == module.__name__ and not name.startswith("_")
    ]
    for module in (process, timing, size, framing, jsonrpc, results, paging, http, stateless, tasks)
}
KINDS = {kind.kind(): kind for family in FAMILIES.values() for kind in family}
