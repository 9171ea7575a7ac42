"""Groups a journal's events into exchanges, for calls, `chaos` and the workbench."""

from collections.abc import Iterable
from dataclasses import dataclass

from mcp_replay.journal import (
    Ended,
    Event,
    Fired,
    Inexact,
    Received,
    Sent,
    ServerAnswered,
    Written,
    of_type,
)


@dataclass(eq=False, slots=True)
class LoggedExchange:
    """One thing that a client sent, and all that has come of it so far."""

    sent: Sent
    messages: list[Sent | Received | ServerAnswered]  # In their order, from `sent` on.
    source: str = ""  # Of its answer. See `AnswerSource`.
    fired: Fired | None = None
    inexact: Inexact | None = None
    ended: Ended | None = None
    written: int = 0  # The size of a distorted answer, of which `messages` has only the start.
    cancels: str = ""  # The name of the open exchange that this one cancels.

    @property
    def received(self) -> list[Received]:
        return of_type(Received, self.messages)


class Exchanges:
    """The exchanges by name, in the order in which they were sent."""

    def __init__(self, events: Iterable[Event] = ()) -> None:
        self.by_name: dict[str, LoggedExchange] = {}
        # The names of open requests. An id means something only on its own connection.
        self._open: dict[tuple[str, str], str] = {}
        for event in events:
            self.add(event)

    def add(self, event: Event) -> LoggedExchange | None:
        """Returns the exchange that the event belongs to, if that is known."""
        if isinstance(event, Sent):
            return self._begin(event)
        if not isinstance(event, Received | ServerAnswered | Fired | Inexact | Written | Ended):
            return None
        exchange = self.by_name.get(event.exchange)
        if exchange is None:
            return None
        match event:
            case Received():
                exchange.messages.append(event)
                exchange.source = event.source or exchange.source
            case ServerAnswered():
                exchange.messages.append(event)
            case Fired():
                exchange.fired = event
            case Inexact():
                exchange.inexact = exchange.inexact or event
            case Written():
                exchange.written = event.size
            case Ended():
                exchange.ended = exchange.ended or event
                self._close(exchange.sent)
        return exchange

    def forget(self, exchange: LoggedExchange) -> None:
        """Its later events are passed over."""
        del self.by_name[exchange.sent.exchange]
        self._close(exchange.sent)

    def _begin(self, sent: Sent) -> LoggedExchange:
        exchange = self.by_name[sent.exchange] = LoggedExchange(sent, [sent])
        if sent.is_request:
            self._open[sent.connection, sent.id] = sent.exchange
        elif sent.cancels:
            exchange.cancels = self._open.pop((sent.connection, sent.cancels), "")
        return exchange

    def _close(self, sent: Sent) -> None:
        if self._open.get((sent.connection, sent.id)) == sent.exchange:
            del self._open[sent.connection, sent.id]
