"""Recordings of `mcporter record`: a message on each line, with its direction in `_meta`."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from mcp_replay.cassette.format import Sender
from mcp_replay.importing.events import Seen, SeenServer, TrafficEvent
from mcp_replay.importing.recorders import damaged, message_from
from mcp_replay.importing.traffic_file import TrafficFile, seconds_in
from mcp_replay.protocol import names, rawjson
from mcp_replay.protocol.message import Message

TITLE = "mcporter recording"

_SENDERS: dict[str, Sender] = {"send": "client", "recv": "server"}
_NO_CAUSE = "the connection ended before the answer, and the file does not say why"


@dataclass
class _Connections:
    """Those to one server. The file cannot tell apart the ones that are open at the same time."""

    session: int = 0
    open: int = 0
    has_closed: bool = False
    awaited: dict[bytes, Seen] = field(default_factory=dict)

    def start(self) -> Iterator[Seen]:
        if not self.open:
            yield from self.failures()
            self.session, self.has_closed, self.awaited = self.session + 1, False, {}
        self.open += 1

    def close(self) -> None:
        self.open = max(self.open - 1, 0)
        self.has_closed = not self.open

    def note(self, seen: Seen, message: Message) -> None:
        if seen.sender == "server":
            if message.kind == "response":
                self.awaited.pop(message.id_key, None)
        elif message.cancelled_key is not None:
            self.awaited.pop(message.cancelled_key, None)
        elif message.kind == "request" and message.method != names.LISTEN:
            self.awaited[message.id_key] = seen

    def failures(self) -> Iterator[Seen]:
        """An HTTP error or a crash leaves no line. Only what the client cancelled was a hang.

        They are known only at the next start, since an answer may be written after the close.
        """
        for key, request in self.awaited.items() if self.has_closed else ():
            yield Seen(
                place=request.place,
                server=request.server,
                session=request.session,
                sender="server",
                message=Message(b'{"id":%b}' % key),
                loss=_NO_CAUSE,
            )


def recognises(file: TrafficFile) -> bool:
    metas = (rawjson.as_object(each.get("_meta")) for each in file.first_records)
    return any(each.get("dir") in (*_SENDERS, "lifecycle") and "server" in each for each in metas)


def read(file: TrafficFile) -> Iterator[TrafficEvent]:
    servers: defaultdict[str, _Connections] = defaultdict(_Connections)
    for place, record in file.records():
        meta = rawjson.as_object(record.pop("_meta", None))
        name, direction, message = meta.get("server"), meta.get("dir"), message_from(record)
        if not isinstance(name, str) or message is None:
            yield damaged(place)
        elif direction == "lifecycle":
            if message.method == "$transport/start":
                yield from servers[name].start()
            elif message.method == "$transport/close":
                servers[name].close()
        elif isinstance(direction, str) and direction in _SENDERS:
            seen = Seen(
                place=place,
                server=SeenServer(name),
                session=str(servers[name].session),
                sender=_SENDERS[direction],
                message=message,
                t=seconds_in(meta.get("ts")),
            )
            servers[name].note(seen, message)
            yield seen
        else:
            yield damaged(place)
    for connections in servers.values():
        yield from connections.failures()
