"""Repeats each finding of `server_survey` with a plain client, without mcp-replay.

python -m tests.interop.server_confirm [NAME...]. Each function returns what it saw if the server
has the bug, and otherwise None.
"""

import json
import re
import sys
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

from tests.interop import public_servers
from tests.interop.plain_client import OnHttp, OnStdio, message, tool_call

PATIENCE = 10


def tool_calls(launch):
    return [each for each in launch.calls if "tool" in each]


def closed_stdout(client, launch):
    client.process.stdout.close()
    client.send(message("tools/list", {}, 1))
    time.sleep(2)  # It should meet the closed pipe before the end of its stdin.
    status = client.leave(PATIENCE)
    if status and re.search("BrokenPipeError|EPIPE", client.stderr()):
        return "it exits with an uncaught exception for the broken pipe"
    return None


def unanswered(method, params):
    def confirm(client, launch):
        client.listen()
        client.send(message(method, params, 1), message("ping", {}, 2))
        ids = [each["id"] for each in iter(lambda: client.receive(PATIENCE), None)]
        return (
            f"a request with the params {json.dumps(params)} gets no answer" if ids == [2] else None
        )

    return confirm


def open_question(client, launch):
    client.listen()
    client.send(tool_call(next(each for each in launch.calls if each["tool"] == "greet"), 1))
    assert client.receive()["method"] == "elicitation/create"
    return None if client.leave(PATIENCE) is not None else "it outlives its stdin while it asks"


def noise(client, launch):
    client.listen()
    for number, call in enumerate(tool_calls(launch), 1):
        client.send(tool_call(call, number))
        client.receive()
    client.leave(PATIENCE)
    client.receive(1)
    return "it prints text on stdout" if client.noise else None


def lost_entities(client, launch):
    client.listen()
    names = [f"person-{number}" for number in range(6)]
    entities = [{"name": each, "entityType": "person", "observations": []} for each in names]
    calls = [{"tool": "create_entities", "arguments": {"entities": [each]}} for each in entities]
    client.send(*(tool_call(each, number) for number, each in enumerate(calls, 1)))
    assert not any(client.receive()["result"].get("isError") for _ in calls)
    client.send(tool_call({"tool": "read_graph"}, 99))
    graph = json.dumps(client.receive())
    return None if all(each in graph for each in names) else "acknowledged writes are lost"


def unknown_session(client, launch):
    client.send(None, "DELETE").getresponse()
    status = client.send(message("tools/list", {}, 1)).getresponse().status
    return None if status == 404 else f"a session that it does not have gets HTTP {status}"


def crossed_answers(client, launch):
    calls = [each for each in tool_calls(launch) if each["tool"] != "greet"]
    seconds = [client.timed(tool_call(each, number))[1] for number, each in enumerate(calls, 1)]
    call, usual = calls[seconds.index(max(seconds))], max(seconds)
    with ThreadPoolExecutor() as pool:
        for request_id in range(100, 105):
            # The slow one then gets the answer of one that began before it.
            first = pool.submit(client.timed, tool_call(call, request_id))
            time.sleep(usual / 2)
            second, took = client.timed(tool_call(call, request_id))
            if "content" in (second or {}) and took < 0.8 * usual and first.result()[0] is None:
                return "of two requests with one id, one gets the other's answer"
            bodies = message("tools/list", {}, request_id + 50), tool_call(call, request_id + 50)
            listed, called = pool.map(lambda body: client.timed(body)[0] or {}, bodies)
            if "content" in listed or "tools" in called:
                return "of two requests with one id, one gets the other's answer"
    return None


# By the scenario and the finding.
CONFIRMATIONS = {
    ("close_stdout", "crashed"): closed_stdout,
    ("invalid_request", "protocol"): unanswered("tools/call", "text"),
    ("null_params", "protocol"): unanswered("tools/list", None),
    ("close_stdin_in_question", "orphan"): open_question,
    ("ignore_question", "orphan"): open_question,
    ("the clean run", "protocol"): noise,
    ("parallel_writes", "lost-write"): lost_entities,
    ("unknown_session", "protocol"): unknown_session,
    ("delete_session", "protocol"): unknown_session,
    ("delete_session_at_once", "protocol"): unknown_session,
    ("same_id_at_once", "crosstalk"): crossed_answers,
}


def findings_of(server):
    report = json.loads((server.output / "report.json").read_text())
    results = report["clean_run"], *report["results"]
    return {(each["scenario"], one["name"]) for each in results for one in each["findings"]}


def outcome_of(confirm, server, site):
    public_servers.reset_data(server)
    launch = public_servers.plan_launch(server, site)
    if launch.url is None:
        with OnStdio(launch.command) as client:
            return confirm(client, launch)
    with public_servers.listening(launch, server.output / "server.log"):
        return confirm(OnHttp(launch.url), launch)


def main():
    servers, rows = public_servers.load_servers(), defaultdict(list)
    with public_servers.serving_site() as site:
        for name in sys.argv[1:] or servers:
            for finding in sorted(findings_of(servers[name])):
                confirm = CONFIRMATIONS.get(finding)
                rows[(*finding, confirm and outcome_of(confirm, servers[name], site))].append(name)
    for (scenario, finding, seen), names in rows.items():
        print(f"{scenario}: {finding}: {seen or 'NOT CONFIRMED'}: {', '.join(names)}")
    sys.exit(not all(seen for _, _, seen in rows))


if __name__ == "__main__":
    main()
