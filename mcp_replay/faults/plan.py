"""The faults of one command: loaded before anything starts, and accounted for at the end."""

import functools
from collections.abc import Sequence

from mcp_replay.faults.counters import Counters
from mcp_replay.faults.injector import FaultySession
from mcp_replay.faults.loading import load_scenario
from mcp_replay.faults.scene import Shared
from mcp_replay.journal import Journal
from mcp_replay.protocol.exchange import Host, Source
from mcp_replay.protocol.tools import ToolCatalogue


class FaultPlan:
    def __init__(self, names: Sequence[str], journal: Journal, *, on_stdio: bool) -> None:
        self.journal = journal
        self.counters = Counters([load_scenario(name) for name in names], journal)
        self.counters.resume()
        for rule in self.counters.rules:
            if on_stdio and "stdio" not in rule.fault.transports:
                self.counters.note_objection(
                    rule, f"{rule.fault.misfit('stdio', None)}. Use --port"
                )
            elif not on_stdio and rule.fault.transports == ("stdio",):
                self.counters.note_objection(rule, "it needs stdio. Leave out --port")

    def before(self, source: Source, host: Host, tools: ToolCatalogue) -> Source:
        return functools.partial(FaultySession, source, self.counters, Shared(host, tools))
