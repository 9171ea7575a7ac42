"""The checks of what the server keeps: too little, or too much."""

from collections.abc import Iterator

from mcp_replay.chaos.findings import Finding
from mcp_replay.chaos_server.checks.case import ServerCase
from mcp_replay.faults.server.growth import Growth, Resource


def lost_write(case: ServerCase) -> Iterator[Finding]:
    for each in case.seen.lost_writes[:1]:
        shown = (each.known or each.writes)[:3]
        events = [event for call in (*shown, each.read) for event in call.events]
        yield Finding(
            f"{each.read.label} lacks {each.lost} of {len(each.writes)} acknowledged calls of "
            f"{each.writes[0].label} that were made at once, and none that were made in turn",
            sorted(events, key=lambda event: event.t),
            "makes a write that reads, changes and saves its data under a lock",
            details=["each write that is shown here is lost"] if each.known else [],
        )


def leak(case: ServerCase) -> Iterator[Finding]:
    for growth, event in case.seen.growths:
        for resource in growth.leaks()[:1]:
            kept = _amount(growth.rates(resource)[-1], resource)
            yield Finding(
                f"it keeps {kept} for each {growth.unit}",
                [event],
                "frees what it has taken for a call or a session when that ends",
                details=list(_stages(growth, resource)),
            )


def _stages(growth: Growth, resource: Resource) -> Iterator[str]:
    held = growth.amounts(resource)
    yield f"after the warm-up: {_amount(held[0], resource)}"
    for size, amount in zip(growth.sizes, held[1:], strict=True):
        yield f"after {size:,} more: {_amount(amount, resource)}"


def _amount(amount: float, resource: Resource) -> str:
    if resource.name != "memory":
        return f"{amount:.3g} {resource.name}"
    return f"{amount / 10**6:,.1f} MB" if amount >= 10**6 else f"{amount / 1000:.0f} KB"
