"""What the reports know of a run, whether it tested a client or a server."""

from dataclasses import dataclass

from mcp_replay.journal import E, Event, Fired, Sent, of_type

KEPT_OUTPUT = 2**16


@dataclass(frozen=True, slots=True)
class TrialRun:
    """The exit status, output and journal events of one run of the program under test."""

    status: int | None  # None if we killed it. Negative if it died of a signal.
    began: float
    seconds: float
    events: list[Event]
    # The end of each, without secrets.
    stdout: str
    stderr: str
    server_log: str  # That of the server which a client was given.

    def of(self, kind: type[E]) -> list[E]:
        return of_type(kind, self.events)

    def hits(self) -> list[tuple[Fired, Sent]]:
        """Each fault that fired, paired with the request that it hit."""
        sent = {each.exchange: each for each in self.of(Sent)}
        return [(each, sent[each.exchange]) for each in self.of(Fired)]
