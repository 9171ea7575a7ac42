"""A bare client of the example server. It is careful, but for the flaws that it is told to have.

python flawed.py TRAIT,TRAIT COMMAND|URL [TIMEOUT]

The traits `stateless`, `long_backoff`, `stamps`, `thinks…`, `checks_structure`, `prints_time`,
`retries_errors`, `stops`, `stops_unless_reported` and `sse` are no flaws.
"""

import contextlib
import itertools
import json
import sys
import time

from connections import BROKEN, LegacySse, RefusedError, connect

TRAITS, TARGET = sys.argv[1].split(","), sys.argv[2]
TIMEOUT = None if "no_timeout" in TRAITS else float(sys.argv[3]) if sys.argv[3:] else 8
INFO = {"name": "flawed", "version": "1"}
META = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": {},
    "io.modelcontextprotocol/clientInfo": INFO,
}
ADD_TASK = {"name": "add_task", "arguments": {"title": "Design a website", "hours": 12}}
BOARD = {"uri": "planner://board"}
ids = itertools.repeat(1) if "reuses_id" in TRAITS else itertools.count(1)


class GivenUpError(Exception):
    pass


class ReportedError(GivenUpError):
    """The server has answered with a JSON-RPC error."""


class Client:
    wire = None

    def request(self, method, params, *, may_repeat=True):
        for attempt in range(5):
            try:
                if self.wire is None:
                    self.connect()
                return self.exchange(method, params)
            except TimeoutError:
                break
            except ReportedError:
                if attempt or "retries_errors" not in TRAITS:
                    raise
            except RefusedError as refusal:
                if attempt and "unguarded_retry" in TRAITS:
                    raise
                if "dies_of_status" in TRAITS:
                    sys.exit(f"HTTP {refusal.status}")
                if refusal.status not in (404, 429, 503):
                    break
                if refusal.status == 404 and "keeps_session" not in TRAITS:
                    self.close()
                back_off(attempt, refusal.wait)
            except BROKEN:
                self.close()
                if attempt and "unguarded_retry" in TRAITS:
                    raise
                if not may_repeat and "blind_retry" not in TRAITS:
                    break
                back_off(attempt)
        raise GivenUpError(f"no answer to {method}")

    def connect(self):
        self.wire = (LegacySse if "sse" in TRAITS else connect)(TARGET, TIMEOUT)
        if "stateless" in TRAITS:
            return
        try:
            params = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": INFO}
            version = self.exchange("initialize", params).get("protocolVersion")
            if version not in ("2025-11-25", "2025-06-18"):
                raise GivenUpError(f"unknown revision {version}")
            if "no_version_header" not in TRAITS:
                self.wire.headers["mcp-protocol-version"] = version
            self.wire.tell({"jsonrpc": "2.0", "method": "notifications/initialized"})
        except Exception:
            self.close()
            raise

    def exchange(self, method, params):
        own, began = next(ids), time.monotonic()
        if "stamps" in TRAITS and "name" in params:
            params = params | {"arguments": params.get("arguments", {}) | {"now": began}}
        if "stateless" in TRAITS:
            params = params | {"_meta": META}
            self.wire.headers.pop("mcp-name", None)
            self.wire.headers |= {"mcp-protocol-version": "2026-07-28", "mcp-method": method}
            self.wire.headers |= {"mcp-name": params["name"]} if "name" in params else {}
        request = {"jsonrpc": "2.0", "id": own, "method": method, "params": params}
        for line in self.wire.ask(request):
            try:
                message = dict(json.loads(line))
            except (ValueError, TypeError, RecursionError):
                continue
            if "method" in message:
                self.serve(message)
            elif message.get("id") == own:
                result = message.get("result")
                if (
                    not isinstance(result, dict)
                    or result.get("isError")
                    or result.get("resultType", "complete") != "complete"
                ):
                    kind = ReportedError if "error" in message else GivenUpError
                    raise kind(f"{method} failed: {line[:200].decode(errors='replace')}")
                return result
        if "ignores_end" in TRAITS:
            time.sleep(max(0, began + TIMEOUT - time.monotonic()))
        raise ConnectionError

    def serve(self, message):
        if "id" in message and "ignores_ping" not in TRAITS:
            refusal = {"error": {"code": -32601, "message": "Method not found"}}
            answer = {"result": {}} if message["method"] == "ping" else refusal
            self.wire.tell({"jsonrpc": "2.0", "id": message["id"], **answer})

    def close(self):
        wire, self.wire = self.wire, None
        if wire is not None and "leaves_child" not in TRAITS:
            wire.close()


def back_off(attempt, asked=0):
    if "ignores_retry_after" not in TRAITS:
        time.sleep(max(asked, TIMEOUT if "long_backoff" in TRAITS else 0.2 * 2**attempt))


def tool_names(client):
    names, params = [], {}
    for _ in itertools.count() if "follows_cursors" in TRAITS else range(20):
        page = client.request("tools/list", params)
        names += [tool["name"] for tool in page.get("tools", ())]
        if "nextCursor" not in page or "first_page_only" in TRAITS:
            return names
        params = {"cursor": page["nextCursor"]}
        time.sleep(1.2 if "thinks_over_pages" in TRAITS else 0)
    raise GivenUpError("too many pages")


def content_of(result):
    blocks = result.get("content")
    texts = [each["text"] for each in blocks if "text" in each] if isinstance(blocks, list) else []
    if "reads_only_text" in TRAITS:
        return texts[:1]
    if "reads_only_structure" in TRAITS:
        return result.get("structuredContent")
    if "checks_structure" in TRAITS and "structuredContent" not in result:
        raise GivenUpError("the result has no structured content")
    return result.get("structuredContent", texts)


def failures(client):
    """Does the work, and yields what went wrong."""
    try:
        if "add_task" not in tool_names(client):
            raise GivenUpError("the server cannot add tasks")
    except GivenUpError as error:
        yield error
        return
    if "restarts" in TRAITS:
        client.request("resources/read", BOARD)
    for call in (ADD_TASK, {"name": "list_tasks"}):
        try:
            result = client.request("tools/call", call, may_repeat=call is not ADD_TASK)
            print(content_of(result))
            time.sleep(TIMEOUT * 0.7 if "thinks_after_success" in TRAITS else 0)
        except GivenUpError as error:
            yield error
            is_reported = isinstance(error, ReportedError)
            if "stops" in TRAITS or ("stops_unless_reported" in TRAITS and not is_reported):
                return
        time.sleep(TIMEOUT if "thinks" in TRAITS else 0)


if "prints_time" in TRAITS:
    print(f"at {time.time_ns()}")
with contextlib.closing(Client()) as opened:
    errors = list(failures(opened))
    if errors and "restarts" in TRAITS:
        errors = list(failures(opened))
if errors and "uncaught" in TRAITS:
    raise errors[0]
if errors and "swallows" not in TRAITS:
    sys.exit(f"gave up: {errors[0]}")
