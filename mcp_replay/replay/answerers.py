"""What may answer a request besides a recording. `Answering` has the list, in order."""

from collections.abc import Callable

from mcp_replay.protocol import names
from mcp_replay.protocol.exchange import Exchange, Reply, answer
from mcp_replay.protocol.http import LISTENING_HEAD, NEEDS_JSON, Head, json_head
from mcp_replay.protocol.message import error_response, result_response
from mcp_replay.replay.context import UNINITIALIZED, Context
from mcp_replay.replay.recording import Recording

# An answerer returns True if it has answered, or False to leave the exchange to the next one.
Answerer = Callable[[Exchange, Reply, Context], bool]


def answer_by_default(exchange: Exchange, reply: Reply, context: Context) -> bool:
    """Answers what every server answers alike, such as a ping, to avoid a miss."""
    message = exchange.message
    if message is None:
        if context.era == "stateless" or context == UNINITIALIZED:
            answer(reply, head=Head(405, {"allow": "POST"}))
        elif exchange.method == "GET":
            reply.start(LISTENING_HEAD)
        else:
            answer(reply, head=Head(200))
    elif message.kind == "notification" or not message.raw.strip():
        answer(reply)
    elif message.method == "ping" and context.era == "handshake":
        answer(reply, result_response(message.id, {}))
    elif message.method == names.PROBE and exchange.http:
        # Over HTTP, "method not found" marks a stateless server.
        text = "Bad Request: this server needs initialize first"
        answer(reply, error_response(message.id, names.INVALID_REQUEST, text), json_head(400))
    elif message.method == names.PROBE:
        answer(reply, error_response(message.id, names.METHOD_NOT_FOUND, "Method not found"))
    else:
        return False
    return True


def refuse_as_http(
    recording: Recording, exchange: Exchange, reply: Reply, context: Context
) -> bool:
    """Refuses a request that lacks the session id or the content type that its recording had."""
    if (http := exchange.http) is None:
        return False
    lacks_id = not http.session_id and context == UNINITIALIZED
    if lacks_id and recording.needs_session_id and not recording.rejection:
        request_id = exchange.message.id if exchange.message else b""
        text = "Bad Request: this server needs the Mcp-Session-Id that initialize returns"
        answer(reply, error_response(request_id, names.INVALID_REQUEST, text), json_head(400))
    elif http.is_mislabelled and not recording.was_mislabelled:
        answer(reply, error_response(b"", names.INVALID_REQUEST, NEEDS_JSON), json_head(415))
    else:
        return False
    return True
