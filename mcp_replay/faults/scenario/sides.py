"""Refuses a fault that is aimed at a server where it cannot act on one."""

from mcp_replay.errors import UsageError
from mcp_replay.faults.scenario.format import Scenario
from mcp_replay.faults.server.fault import ServerFault


def check_sides(scenario: Scenario, *, is_proxy: bool) -> None:
    for rule in scenario.rules:
        fault = rule.fault
        if not isinstance(fault, ServerFault) or (is_proxy and fault.works_in_proxy()):
            continue
        problem = f"{scenario.name}: the fault {fault.kind()} is aimed at a server"
        if is_proxy:
            raise UsageError(f"{problem}, and needs clients of its own. Give it to chaos-server")
        where = "chaos-server or proxy" if fault.works_in_proxy() else "chaos-server"
        raise UsageError(f"{problem}, and this replays or records one. Give it to {where}")
