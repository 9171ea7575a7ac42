"""The MUSTs that a client can break in a message, as the server of a `chaos` run notes them."""

import re

import pytest

from mcp_replay.journal import RuleBroken, of_type
from mcp_replay.pipeline.config import PipelineConfig
from mcp_replay.pipeline.run_config import RunConfig
from mcp_replay.protocol.client_rules import RULES
from mcp_replay.runs.endpoints import Endpoints
from mcp_replay.transports.live.server import Server
from tests.support.http import HttpSession, Response, post, scripted_server
from tests.support.http_scripts import in_session
from tests.support.messages import (
    INITIALIZED,
    STATELESS,
    call,
    cancel,
    error,
    initialize,
    request,
    result,
)
from tests.support.processes import PUPPET, ROOT, StdioClient

LIVE = PipelineConfig(server=Server("stdio", PUPPET)).for_run()
PREFIX = "io.modelcontextprotocol/"
VERSION = {"mcp-protocol-version": "2025-11-25"}
MIRRORED = {"mcp-protocol-version": "2026-07-28", "mcp-method": "tools/call", "mcp-name": "a"}
TOKEN = {"authorization": "Bearer abc"}
TASKS = {"tools": {}, "tasks": {"requests": {"tools": {"call": {}}}}}
ROOTS, FORMS, SAMPLING = {"roots": {}}, {"elicitation": {}}, {"sampling": {}}
SAMPLE = {"role": "assistant", "model": "m", "content": {"type": "text", "text": "word"}}
ASKS_ROOTS = {"inputRequests": {"q": {"method": "roots/list"}}}
GIVES_ROOTS = {"inputResponses": {"q": {"roots": []}}}


class Unanswered(dict):
    """A message with an id, after which the server says nothing."""


def opening(version="2025-11-25", server=None, client=None):
    agreed = {"protocolVersion": version, "capabilities": server or {"tools": {}}}
    return initialize(["result", agreed], version=version, capabilities=client), INITIALIZED


def asked(method, params=None, client=None):
    return *opening(client=client), call("a", {}, ["ask", method, params or {}])


def notice(method, **params):
    return {"jsonrpc": "2.0", "method": f"notifications/{method}", "params": params}


def progress(value):
    return notice("progress", progressToken="p", progress=value)


def stateless(params=None, *script, id=2, method="tools/call", capabilities=ROOTS):
    meta = STATELESS | {PREFIX + "clientCapabilities": capabilities}
    return request(method, {"name": "a"} | (params or {}), *script, id=id, **meta)


def first_round(**fields):
    return stateless({}, ["result", {"resultType": "input_required", **fields}], id=1)


def listed(support):
    tool = {"name": "a", "inputSchema": {}, "execution": {"taskSupport": support}}
    return *opening(server=TASKS), request("tools/list", {}, ["result", {"tools": [tool]}], id=9)


def as_task(*script):
    return request("tools/call", {"name": "a", "task": {}}, *script)


def update(inputs):
    return stateless({"taskId": "t", "inputResponses": inputs}, method="tasks/update")


OPENING = opening()
PAGE = request("tools/list", {}, ["result", {"tools": [], "nextCursor": "A b"}])
OPEN_CALL = Unanswered(call("a", {}, ["silence"], progressToken=1))
WITH_PROGRESS = asked("roots/list", {"_meta": {"progressToken": "p"}}, ROOTS)
OF_TASK = {"_meta": {PREFIX + "related-task": {"taskId": "t"}}}
TASK = *listed("optional"), as_task(["result", {"task": {"taskId": "t"}}])
WAITING_TASK = stateless({}, ["result", {"resultType": "task", "taskId": "t"} | ASKS_ROOTS], id=1)
RUNS_TASKS = FORMS | {"tasks": {"requests": {"elicitation": {"create": {}}}}}
ASKED_FOR_TASK = asked("elicitation/create", {"task": {}}, RUNS_TASKS)
STATE = {"taskId": "t", "status": "working", "createdAt": "", "lastUpdatedAt": "", "ttl": None}

# By the one rule that the messages break, and what is special about them.
ON_STDIO = {
    "none: ids of two types": [*OPENING, call("a"), call("a", id=2), call("a", id="2")],
    "none: ping first": [request("ping", id=5), *OPENING],
    "none: initialize again": [initialize(["error", -1]), *OPENING, call("a")],
    "none: request before initialized": [OPENING[0], call("a"), INITIALIZED],
    "none: stateless id again": [call("a", **STATELESS), call("a", **STATELESS)],
    "none: batch in 2025-03-26": [*opening("2025-03-26"), [call("a"), call("a", id=2)]],
    "none: undeclared in 2025-03-26": [*opening("2025-03-26"), request("prompts/list")],
    "none: ping answered": [*asked("ping"), result({}, 0)],
    "none: question refused": [*asked("roots/list"), error(-32601, id=0)],
    "none: cursor": [*OPENING, PAGE, request("tools/list", {"cursor": "A b"}, id=2)],
    "none: token again": [*OPENING, OPEN_CALL, cancel(1), call("a", id=2, progressToken=1)],
    "none: progress": [*WITH_PROGRESS, progress(1), progress(2), result({"roots": []}, 0)],
    "none: retry": [
        first_round(requestState="s", **ASKS_ROOTS),
        stateless({"requestState": "s"} | GIVES_ROOTS),
    ],
    "none: new call after a round": [first_round(requestState="s"), stateless()],
    "none: task": [*TASK, request("tasks/get", {"taskId": "t"}, id=2)],
    "none: task not yet seen": [*TASK, cancel(1)],
    "none: task's input": [WAITING_TASK, update({"q": {"roots": []}})],
    "none: related task": [
        *asked("roots/list", OF_TASK, ROOTS),
        result({"roots": []} | OF_TASK, 0),
    ],
    "json-rpc: version": [*OPENING, call("a") | {"jsonrpc": "1.0"}],
    "json-rpc: fraction": [*OPENING, call("a", id=1.5)],
    "json-rpc: text": [*OPENING, b"starting"],
    "json-rpc: request without id": [*OPENING, {"jsonrpc": "2.0", "method": "tools/list"}],
    "json-rpc: notification with id": [OPENING[0], INITIALIZED | {"id": 1}],
    "json-rpc: both": [*asked("x"), result({}, 0) | error(-1, id=0)],
    "json-rpc: error code": [*asked("x"), error("bad", id=0)],
    "batch: 2025-06-18": [*opening("2025-06-18"), [call("a")]],
    "batch: 2025-11-25": [*OPENING, [call("a")]],
    "batch: 2026-07-28": [[call("a", **STATELESS)]],
    "batch: initialize": [[initialize(version="2025-03-26")]],
    "params: no name": [*OPENING, request("tools/call")],
    "id: session": [*OPENING, call("a"), call("a")],
    "id: open": [Unanswered(stateless({}, ["silence"])), stateless()],
    "opening: none": [call("a")],
    "initialize: fields": [request("initialize", {"protocolVersion": "2025-11-25"})],
    "initialize: cancelled": [*OPENING, cancel(0)],
    "capabilities: server's": [*OPENING, request("prompts/list")],
    "capabilities: roots": [*asked("roots/list"), result({"roots": []}, 0)],
    "capabilities: changes": [*opening(client=ROOTS), notice("roots/list_changed")],
    "capabilities: mode": [
        *asked("elicitation/create", {"mode": "url"}, FORMS),
        result({"action": "accept"}, 0),
    ],
    "capabilities: tools": [
        *asked("sampling/createMessage", {"tools": []}, SAMPLING),
        result(SAMPLE, 0),
    ],
    "capabilities: input": [first_round(**ASKS_ROOTS), stateless(GIVES_ROOTS, capabilities={})],
    "meta: capabilities": [call("a", **{PREFIX + "protocolVersion": "2026-07-28"})],
    "meta-keys: key": [*OPENING, call("a", **{"my key": 1})],
    "meta-keys: trace": [call("a", traceparent="1", **STATELESS)],
    "meta-keys: extension": [stateless(capabilities={"extensions": {"tasks": {}}})],
    "answer: no roots": [*asked("roots/list", {}, ROOTS), result({}, 0)],
    "answer: root": [*asked("roots/list", {}, ROOTS), result({"roots": [{"uri": "/a"}]}, 0)],
    "answer: action": [*asked("elicitation/create", {}, FORMS), result({"action": "ok"}, 0)],
    "answer: tool choice": [
        *asked(
            "sampling/createMessage",
            {"toolChoice": {"mode": "required"}},
            {"sampling": {"tools": {}}},
        ),
        result(SAMPLE, 0),
    ],
    "answer: ping refused": [*asked("ping"), error(-32601, id=0)],
    "answer: ping not empty": [*asked("ping"), result({"pong": True}, 0)],
    "answer: twice": [*asked("ping"), result({}, 0), Unanswered(result({}, 0))],
    "answer: unasked": [*OPENING, Unanswered(result({}, 7))],
    "answer: stateless": [stateless(), Unanswered(error(-1, id=7))],
    "progress: type": [*OPENING, call("a", progressToken=[1])],
    "progress: shared": [*OPENING, OPEN_CALL, call("a", id=2, progressToken=1)],
    "progress: unasked": [*OPENING, progress(1)],
    "progress: flat": [*WITH_PROGRESS, progress(1), progress(1), result({"roots": []}, 0)],
    "progress: late": [*WITH_PROGRESS, result({"roots": []}, 0), progress(1)],
    "cursor: changed": [*OPENING, PAGE, request("tools/list", {"cursor": "a b"}, id=2)],
    "retry: no state": [first_round(requestState="s", **ASKS_ROOTS), stateless(GIVES_ROOTS)],
    "retry: other state": [first_round(requestState="s"), stateless({"requestState": "S"})],
    "retry: own state": [first_round(**ASKS_ROOTS), stateless({"requestState": ""} | GIVES_ROOTS)],
    "retry: same id": [first_round(requestState="s"), stateless({"requestState": "s"}, id=1)],
    "retry: no input": [
        first_round(requestState="s", **ASKS_ROOTS),
        stateless({"requestState": "s"}),
    ],
    "retry: other call": [
        first_round(requestState="s"),
        stateless({"name": "b", "requestState": "s"}),
    ],
    "none: own task": [*ASKED_FOR_TASK, result({"task": STATE}, 0)],
    "tasks: none of its own": [*ASKED_FOR_TASK, result({"action": "decline"}, 0)],
    "tasks: own one incomplete": [*ASKED_FOR_TASK, result({"task": {"taskId": "t"}}, 0)],
    "tasks: own one not cancelled": [*asked("tasks/cancel"), result(STATE, 0)],
    "tasks: own result": [*asked("tasks/result"), result({"action": "decline"}, 0)],
    "tasks: own one revived": [
        *asked("tasks/get"),
        result(STATE | {"status": "failed"}, 0),
        call("a", {}, ["ask", "tasks/get"], id=2),
        result(STATE, 1),
    ],
    "tasks: undeclared": [*OPENING, as_task()],
    "tasks: forbidden": [*listed("forbidden"), as_task()],
    "tasks: required": [*listed("required"), call("a")],
    "tasks: cancelled": [*TASK, request("tasks/get", {"taskId": "t"}, id=2), cancel(1)],
    "tasks: unrelated": [*asked("roots/list", OF_TASK, ROOTS), result({"roots": []}, 0)],
    "tasks: unasked input": [WAITING_TASK, update({"other": {}})],
}
OLDER = {"mcp-protocol-version": "2025-06-18"}
NO_SESSION = {"mcp-session-id": None}
# After an `initialize` with a token: the revision, a message or an HTTP method, and its headers.
ON_HTTP = {
    "none: in session": ("2025-11-25", call("a"), VERSION),
    "none: stateless": ("2025-11-25", call("a", **STATELESS), MIRRORED | NO_SESSION),
    "none: 2025-03-26 without header": ("2025-03-26", call("a"), {}),
    "none: 2025-03-26 with a later one": ("2025-03-26", call("a"), VERSION),
    "version-header: missing": ("2025-06-18", call("a"), {}),
    "version-header: older": ("2025-11-25", call("a"), OLDER),
    "version-header: later": ("2025-06-18", call("a"), VERSION),
    "version-header: notification": ("2025-11-25", INITIALIZED, {}),
    "version-header: DELETE": ("2025-11-25", "DELETE", {}),
    "version-header: body": ("2025-11-25", stateless(), MIRRORED | VERSION | NO_SESSION),
    "mirrored-headers: name": ("2025-11-25", stateless({"name": "b"}), MIRRORED | NO_SESSION),
    "accept: POST": ("2025-11-25", call("a"), VERSION | {"accept": "application/json"}),
    "accept: GET": ("2025-11-25", "GET", VERSION | {"accept": "application/json"}),
    "opening: request": ("2025-11-25", call("a"), VERSION | NO_SESSION),
    "opening: notification": ("2025-11-25", INITIALIZED, VERSION | NO_SESSION),
    "token: dropped": ("2025-11-25", call("a"), VERSION | {"authorization": None}),
}
QUICK = "none: retry", "retry: same id", "batch: 2025-11-25", "version-header: older"


def cases(table):
    return [pytest.param(each, marks=[] if each in QUICK else [pytest.mark.slow]) for each in table]


def broken(server):
    return [each.rule for each in of_type(RuleBroken, server.events())] or ["none"]


@pytest.mark.parametrize("case", cases(ON_STDIO))
def test_on_stdio(case):
    with (
        Endpoints(RunConfig.single(LIVE, "stdio")) as server,
        StdioClient([server.endpoint("command")]) as client,
    ):
        for each in ON_STDIO[case]:
            client.send(each)
            if not isinstance(each, Unanswered) and (not isinstance(each, dict) or "id" in each):
                client.line()
        client.finish()
        assert broken(server) == [case.partition(":")[0]]


def open_session(url, version):
    greeting = post(url, opening(version)[0], TOKEN)
    greeting.read()
    return TOKEN | {"mcp-session-id": greeting.headers["mcp-session-id"]}


@pytest.mark.parametrize("case", cases(ON_HTTP))
def test_on_http(case):
    version, message, changes = ON_HTTP[case]
    with Endpoints(RunConfig.single(LIVE, "http")) as server:
        url = server.endpoint("url")
        headers = {
            name: part for name, part in (open_session(url, version) | changes).items() if part
        }
        if isinstance(message, str):
            Response(message, url, None, headers).close()
        else:
            post(url, message, headers).read()
        assert broken(server) == [case.partition(":")[0]]


@pytest.mark.slow
def test_a_token_in_the_query():
    with Endpoints(RunConfig.single(LIVE, "http")) as server:
        post(server.endpoint("url") + "?access_token=abc", initialize()).read()
        assert broken(server) == ["token"]


@pytest.mark.slow
@pytest.mark.parametrize(("retry", "is_early"), [(1, False), (600_000, True)])
def test_resuming_a_stream(retry, is_early):
    @in_session
    def script(http):
        http.begin_stream()
        http.emit(id=http.rpc, retry=retry)
        http.end_stream()

    with scripted_server(script) as live:
        config = PipelineConfig(server=Server("http", url=live.url)).for_run()
        with Endpoints(RunConfig.single(config, "http")) as server:
            session = HttpSession(server.endpoint("url"))
            session.get(session.post(request("ping")).events()[0]["id"]).close()
            assert ("reconnect" in broken(server)) == is_early


def test_the_manual_has_each_rule():
    manual = (ROOT / "docs/protocol-rules.md").read_text()
    assert set(re.findall(r"^\| `([a-z-]+)` \|", manual, re.M)) >= set(RULES)
