"""The POST requests of the bridge."""

from collections.abc import Callable

from mcp_replay.protocol import names
from mcp_replay.protocol.exchange import DISCARD, STOPPED, Ending, Reply, Session
from mcp_replay.protocol.http import Head
from mcp_replay.protocol.message import Message, request_message
from mcp_replay.protocol.sse import SseFields
from mcp_replay.transports.live.bridge_headers import BridgeHeaders
from mcp_replay.transports.live.bridge_stream import ResumingStream

_MOST_PAGES = 100


class BridgedCall:
    """Posts one message, and retries it if it lacked the headers that its tool requires."""

    def __init__(
        self,
        session: Session,
        headers: BridgeHeaders,
        request: Message,
        reply: Reply,
        on_done: Callable[["BridgedCall", Ending], None],
    ) -> None:
        self.request = request
        self.head: Head | None = None
        self.answer: Message | None = None
        self._session = session
        self._headers = headers
        self._reply = reply
        self.congestion = reply.congestion
        self._on_done = on_done
        self._stream: ResumingStream | None = None
        self._is_started = self._has_listed = self._is_done = False
        self._needs_listing = False
        self._pages = 0

    def post(self) -> None:
        self._stream = ResumingStream(self._session, self._headers, self, self._on_head, self._end)
        self._stream.open(self._headers.post(self.request))

    def stop(self) -> None:
        if self._stream is not None:
            self._stream.abandon()
        self._needs_listing = False
        self._end(STOPPED)

    def send(self, message: Message | None, event: SseFields | None = None) -> None:
        if message is not None and message.kind == "response":
            self.answer = message
            if self._lacked_mirrored_headers(message):
                self._needs_listing = True
                return
            if self.request.method == "tools/list":
                self._headers.tools.learn(message)
            elif self.request.method == "initialize" and not message.is_error:
                self._headers.learn_session(self.head, message)
        self._start()
        self._reply.send(message, event)

    def _lacked_mirrored_headers(self, answer: Message) -> bool:
        """Only a tool's schema says which arguments go in headers, and we may not have seen it."""
        if self._has_listed or self.request.method != "tools/call" or not answer.is_error:
            return False
        return answer.error().get("code") == names.HEADER_MISMATCH

    def _list_tools(self, cursor: object = None) -> None:
        meta = {name: part for name, part in self.request.meta.items() if name != "progressToken"}
        params = {"_meta": meta} if cursor is None else {"_meta": meta, "cursor": cursor}
        listing = request_message(self.request.id, "tools/list", params)
        self._pages += 1
        BridgedCall(self._session, self._headers, listing, DISCARD, self._on_listed).post()

    def _on_listed(self, listing: "BridgedCall", _: Ending) -> None:
        if self._is_done:
            return
        cursor = listing.answer.result().get("nextCursor") if listing.answer else None
        is_known = self._headers.tools.knows(self.request.target)
        if cursor is None or is_known or self._pages >= _MOST_PAGES:
            self.post()
        else:
            self._list_tools(cursor)

    def _on_head(self, head: Head | None) -> None:
        self.head = head

    def _start(self) -> None:
        if not self._is_started:
            self._is_started = True
            self._reply.start(self.head)

    def _end(self, ending: Ending) -> None:
        if self._needs_listing:
            self._needs_listing, self._has_listed = False, True
            self._list_tools()
        elif not self._is_done:
            self._is_done = True
            if self.head is not None:
                self._start()
            self._reply.finish(ending)
            self._on_done(self, ending)
