"""The headers that a Streamable HTTP client would send with a message."""

from mcp_replay.protocol import names
from mcp_replay.protocol.exchange import Exchange
from mcp_replay.protocol.http import (
    EVENT_STREAM,
    JSON,
    RESUME_HEADER,
    SESSION_HEADER,
    VERSION_HEADER,
    Head,
    HttpRequest,
    encode_mirrored,
)
from mcp_replay.protocol.message import Message
from mcp_replay.protocol.stateless_requests import header_text, mirrored
from mcp_replay.protocol.tools import ToolCatalogue


class BridgeHeaders:
    """Builds the bridge's requests from the session id, version and tools seen so far."""

    def __init__(self, client_headers: dict[str, str]) -> None:
        self.tools = ToolCatalogue()
        self._client_headers = client_headers
        self._session: dict[str, str] = {}
        self._stateless_version: str | None = None

    @property
    def _base(self) -> dict[str, str]:
        return {name: part for name, part in self._client_headers.items() if name != RESUME_HEADER}

    @property
    def has_session(self) -> bool:
        return SESSION_HEADER in self._session

    @property
    def is_initialized(self) -> bool:
        return bool(self._session)

    def learn_session(self, head: Head | None, answer: Message) -> None:
        self._session, self._stateless_version = {}, None
        if head is not None and SESSION_HEADER in head.headers:
            self._session[SESSION_HEADER] = head.headers[SESSION_HEADER]
        version = answer.result().get("protocolVersion")
        if isinstance(version, str):
            self._session[VERSION_HEADER] = encode_mirrored(version)

    def post(self, message: Message) -> Exchange:
        headers = self._base | {"accept": f"{JSON}, {EVENT_STREAM}", "content-type": JSON}
        version = message.meta.get(names.PROTOCOL_VERSION)
        if isinstance(version, str):
            self._stateless_version = version
        elif message.kind == "notification" and not self._session:
            version = self._stateless_version
        if isinstance(version, str):
            headers |= self._mirrored(message, version)
        elif message.method != "initialize":
            headers |= self._session
        return Exchange(message, HttpRequest("POST", headers))

    def get(self, last_event_id: str | None) -> Exchange:
        headers = self._base | self._session | {"accept": EVENT_STREAM}
        if last_event_id:
            headers[RESUME_HEADER] = last_event_id
        return Exchange(None, HttpRequest("GET", headers))

    def delete(self) -> Exchange:
        return Exchange(None, HttpRequest("DELETE", self._base | self._session))

    def _mirrored(self, message: Message, version: str) -> dict[str, str]:
        plain = {VERSION_HEADER: version} | dict(mirrored(message, self.tools))
        return {
            name: encode_mirrored(header_text(content))
            for name, content in plain.items()
            if content is not None
        }
