"""Scripts for `scripted_server`."""

from tests.support.messages import result

PROGRESS = {"jsonrpc": "2.0", "method": "notifications/progress", "params": {"progressToken": 1}}


def in_session(script):
    """Answers the opening of a session, and leaves the rest to `script`."""

    def whole(http):
        if http.rpc == "initialize":
            greeting = result({"protocolVersion": "2025-11-25"}, http.message["id"])
            http.reply(200, greeting, {"mcp-session-id": "s1"})
        elif http.rpc == "notifications/initialized":
            http.reply(202)
        else:
            script(http)

    return whole


def resumable(http):
    """Ends each call's stream early, and answers on the GET that resumes it."""
    if http.rpc == "DELETE" or (http.rpc == "GET" and "last-event-id" not in http.headers):
        return http.reply(405)
    http.begin_stream()
    if http.rpc == "GET":
        http.emit(result({"after": http.headers["last-event-id"]}), id="e3")
    else:
        http.emit(id="e1", retry=1)
        http.emit(PROGRESS, id="e2")
    return http.end_stream()
