"""Writes a server's take beside its cassette, and then puts the takes in."""

import itertools
from collections.abc import Iterator, Sequence

import msgspec

from mcp_replay.cassette.format import HEADER, Line
from mcp_replay.cassette.keeping import Facts, decide
from mcp_replay.cassette.scrubbing import clean_line
from mcp_replay.errors import CassetteError, RecordingRefusedError, explaining
from mcp_replay.importing.additions import Addition
from mcp_replay.importing.reading import ServerTraffic
from mcp_replay.pipeline.pending import PendingRecording
from mcp_replay.pipeline.replacing import Surroundings
from mcp_replay.protocol import names
from mcp_replay.protocol.message import notification
from mcp_replay.redaction.redactor import Redactor
from mcp_replay.redaction.summary import RemovedKinds


class TakeWriter:
    """No cassette changes before every take is written, and known to be kept."""

    def __init__(self, redactor: Redactor) -> None:
        self._redactor, self._echoes = redactor, redactor.for_echoes()
        self._removed = RemovedKinds()
        self._pending: list[PendingRecording] = []

    def write(
        self,
        pending: PendingRecording,
        first: Line,
        traffic: ServerTraffic,
        additions: Sequence[Addition],
    ) -> None:
        """`first` is the line that begins the take."""
        self._pending.append(pending)
        with explaining(f"{pending.cassette}: cannot be written", OSError, kind=CassetteError):
            pending.path.parent.mkdir(parents=True, exist_ok=True)
            with pending.path.open("wb") as file:
                file.write(HEADER)
                for line in itertools.chain([first], self._lines(traffic, additions)):
                    line.take = first.take
                    file.write(self._encoded(line))

    def put_in(self) -> None:
        self._removed.report()
        for pending in self._pending:
            # What an import holds has happened, so its errors and its open calls are intended.
            if pending.replaced:
                new = pending.summary()
                facts = Facts(
                    new=new, replaced=pending.replaced, has_client_passed=True, may_fail=True
                )
                if why := decide(facts).why:
                    advice = pending.advice(pending.set_aside())
                    raise RecordingRefusedError(
                        f"{pending.cassette} was not replaced: {why}. {advice}"
                    )
        while self._pending:
            self._pending.pop(0).keep(Surroundings(self._redactor), even_if_same=False)

    def discard_rest(self) -> None:
        for pending in self._pending:
            pending.path.unlink(missing_ok=True)

    def _lines(self, traffic: ServerTraffic, additions: Sequence[Addition]) -> Iterator[Line]:
        """An opening goes first in its session, and the lists right after that session's own."""
        session = traffic.survey.first_session
        numbers = itertools.count(traffic.pairing.last_exchange(session) + 1)
        waiting, t = additions, 0.0
        for line in traffic.spool.lines():
            if waiting and line.session == session and _is_past_opening(line):
                for each in waiting:
                    yield from self._added_lines(each, session, numbers, t)
                waiting = ()
            t = line.t
            yield line

    def _added_lines(
        self, addition: Addition, session: int, numbers: Iterator[int], t: float
    ) -> Iterator[Line]:
        exchange = next(numbers)
        said = [("client", exchange, addition.request), ("server", exchange, addition.answer)]
        if addition.request.method == "initialize":
            said.append(("client", next(numbers), notification(names.INITIALIZED, {})))
        for sender, number, message in said:
            line = Line(session=session, t=t, exchange=number, note=addition.note)
            line.sender = "client" if sender == "client" else "server"
            line.hold(self._redactor.message(message))
            yield line

    def _encoded(self, line: Line) -> bytes:
        """A value may have proved to be a secret only later in the file."""
        raw = msgspec.json.encode(line)
        if line.base64 or self._echoes.is_suspect(raw):
            clean_line(line, self._echoes)
            raw = msgspec.json.encode(line)
        self._removed.note(raw)
        return raw + b"\n"


def _is_past_opening(line: Line) -> bool:
    if line.sender != "client":
        return False
    message = line.held()
    if message is None:
        return line.exchange is None
    return bool(message.request_keys) and message.method not in names.OPENINGS
