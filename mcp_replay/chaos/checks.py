"""Finds misbehaviour in a run's journal, by comparing it with the clean run's."""

from collections import Counter
from collections.abc import Iterator, Sequence

from mcp_replay.chaos.findings import Finding
from mcp_replay.journal import Event, Fired, Received, RepeatableTools, Sent, of_type
from mcp_replay.protocol.names import PROBE

_STORM_SECONDS = 10
_STORM_REQUESTS = 50
_STORM_OPENINGS = 20  # Lower, since each opening may have to start a process.
_MOST_STALE_USES = 2
_IN_FLIGHT_SECONDS = 0.05  # A request this soon after a fault was already on its way.
_TIMER_SLACK = 0.02
_MOST_EVIDENCE = 4


class ClientChecks:
    """The checks of one run's events. `clean` holds the events of the run without faults."""

    def __init__(self, events: Sequence[Event], clean: Sequence[Event]) -> None:
        self._received = of_type(Received, events)
        self._usual = Counter(each.key for each in of_type(Sent, clean))
        listings = of_type(RepeatableTools, (*clean, *events))
        self._repeatable = {(each.server, name) for each in listings for name in each.names}
        self._sent = {each.exchange: each for each in of_type(Sent, events)}
        self._firings = of_type(Fired, events)
        self._by_key: dict[str, list[Sent]] = {}
        for each in self._sent.values():
            self._by_key.setdefault(each.key, []).append(each)

    def storms(self) -> Iterator[Finding]:
        for key, sendings in self._by_key.items():
            first = sendings[0]
            is_opening = first.method in ("initialize", PROBE)
            most = self._usual[key] + (_STORM_OPENINGS if is_opening else _STORM_REQUESTS)
            pairs = zip(sendings, sendings[most:], strict=False)
            if first.method and any(late.t - early.t < _STORM_SECONDS for early, late in pairs):
                seconds = sendings[-1].t - first.t
                summary = (
                    f"a storm: {first.title} was sent {len(sendings)} times in {seconds:.1f} s"
                )
                yield Finding(summary, sendings[:_MOST_EVIDENCE])

    def repeats(self, *, allowed_when_stateless: bool) -> Iterator[Finding]:
        """Finds repeated side effects. Only calls that reached the server count."""
        answered = {each.exchange for each in self._received if each.is_answer}
        if not any(each.reached_server or each.exchange not in answered for each in self._firings):
            return
        stopped = {each.exchange for each in self._firings if not each.reached_server}
        stopped |= {each.exchange for each in self._received if each.status}
        for key, sendings in self._by_key.items():
            first, runs = sendings[0], [each for each in sendings if each.exchange not in stopped]
            tool = first.label.removeprefix("tools/call ")
            # A call that the clean run lacks may only have new arguments, such as the time.
            usual = max(self._usual[key], 1)
            may_repeat = (first.server, tool) in self._repeatable
            if first.method == "tools/call" and not may_repeat and len(runs) > usual:
                summary = (
                    f"{first.title.removeprefix('tools/call ')} is not marked read-only or "
                    f"idempotent, and reached the server "
                    f"{len(runs)} times against {usual} in the clean run"
                )
                is_allowed = allowed_when_stateless and first.era == "stateless"
                summary += " (--no-repeats fails this)" * is_allowed
                name = "repeat" if first.era == "stateless" else None
                expected = "does not send a write again unless it knows that the write did not run"
                yield Finding(summary, runs[:_MOST_EVIDENCE], is_allowed, name, expected)

    def unread_pages(self) -> Iterator[Finding]:
        """Only warns, since the first page may have held all that the client wanted."""
        for _, hit in self.hits("paginate"):
            if all(each.key == hit.key for each in self._sent.values() if each.title == hit.title):
                yield Finding(f"only the first page of {hit.method} was read", [hit], True)
                return

    def stale_sessions(self) -> Iterator[Finding]:
        for firing, hit in self.hits("session_expired"):
            if not any(
                each.status == 404 for each in self._received if each.exchange == hit.exchange
            ):
                continue  # No other status tells a client that its session is gone.
            keys, uses = {hit.key}, []
            for each in self._sent.values():
                if each.is_request and each.session == hit.session and each.t > firing.t:
                    if each.key in keys or each.t > firing.t + _IN_FLIGHT_SECONDS:
                        uses.append(each)
                    keys.add(each.key)
            if len(uses) > _MOST_STALE_USES:
                summary = f"an expired session was used {len(uses)} more times"
                yield Finding(summary, [hit, *uses][:_MOST_EVIDENCE])

    def early_retries(self) -> Iterator[Finding]:
        for refusal in [each for each in self._received if each.retry_after]:
            refused = self._sent[refusal.exchange]
            sendings = self._by_key[refused.key]
            retry = next((each for each in sendings if each.t > refusal.t), None)
            is_early = retry and retry.t < refusal.t + refusal.retry_after - _TIMER_SLACK
            if retry and is_early and len(sendings) > self._usual[refused.key]:
                summary = (
                    f"{refused.title} was retried after {retry.t - refusal.t:.2f} s, "
                    f"though Retry-After was {refusal.retry_after:g} s"
                )
                yield Finding(summary, [refused, refusal, retry])
                return

    def hits(self, kind: str | None = None) -> list[tuple[Fired, Sent]]:
        """Each fault that fired, paired with the request that it hit."""
        return [
            (each, self._sent[each.exchange]) for each in self._firings if kind in (None, each.kind)
        ]

    def most_attempts(self) -> int:
        """The most times a faulted request was sent, less the repeats that the clean run has."""
        keys = [hit.key for _, hit in self.hits()]
        return max(
            (len(self._by_key[key]) - max(self._usual[key] - 1, 0) for key in keys), default=0
        )
