"""What every check of a server is given."""

from collections.abc import Sequence
from dataclasses import dataclass

from mcp_replay.chaos.trials import Trial
from mcp_replay.chaos_server.ending import Fate
from mcp_replay.chaos_server.script import Performed, Script
from mcp_replay.faults.server.fault import ServerFault
from mcp_replay.faults.server.observations import Observations
from mcp_replay.journal import Event, Fired, Noted, Received, Sent
from mcp_replay.raw_client.call import RawCall
from mcp_replay.raw_client.traffic import RawTraffic

_FIRST_EVENTS, _LAST_EVENTS = 6, 4


@dataclass(frozen=True, slots=True)
class ServerCase:
    """One run of the server. The events have no secrets, but the messages may."""

    trial: Trial
    script: Script
    events: Sequence[Event]
    traffic: RawTraffic
    performed: Sequence[Performed]
    fired: Sequence[ServerFault]
    seen: Observations
    fate: Fate
    began: float
    seconds: float

    def unmet(self) -> list[RawCall]:
        calls = self.traffic.calls
        return [each for each in calls if each.is_settled and not each.has_its_due]

    def story(self, *calls: RawCall) -> list[Event]:
        """As evidence: the start of the latest fault, and then these calls or the run's end."""
        shown = [each for each in self.events if _is_telling(each)]
        own = {id(event) for call in calls for event in call.events}
        first = next((n for n, each in enumerate(shown) if id(each) in own), len(shown))
        firings = [n for n, each in enumerate(shown[:first]) if isinstance(each, Fired)]
        start = firings[-1] if firings else len(shown)
        chosen = shown[start : min(start + _FIRST_EVENTS, max(first, start + 1))]
        own.update(map(id, chosen if calls else [*chosen, *shown[-_LAST_EVENTS:]]))
        return [each for each in self.events if id(each) in own]


def _is_telling(event: Event) -> bool:
    if isinstance(event, Received):
        return not event.method.startswith("notifications/")
    return isinstance(event, Fired | Noted) or (isinstance(event, Sent) and bool(event.text))
