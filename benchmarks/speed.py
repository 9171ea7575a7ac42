"""mcp-replay and its peers on the same work, in turns. Each figure is a median."""

import itertools
import socket
import statistics
import time

from benchmarks import peers
from benchmarks.clients import OURS, SERVER, HttpClient, running, stdio, timed

TOOLS = ("no proxy", "mcp-rec", "mcp-cassette", "mcp-recorder", "mcp-replay")
LEAST_ROUNDS, LEAST_SECONDS = 5, 20


class Speed:
    def __init__(self, folder):
        self._paths = (folder / f"{number}.json" for number in itertools.count())
        self._recorded = {}

    def start(self, tool):
        return _first_answer(self._replaying(tool, 20))

    def start_with_option(self, tool):
        return _first_answer(self._replaying(tool, 20) + ["--adapt-era"] * (tool == "mcp-replay"))

    def round_trip(self, tool):
        with stdio(_recording(tool, next(self._paths))) as client:
            return statistics.median(timed(client.call, number) for number in range(1000))

    def replay(self, tool):
        command, began = self._replaying(tool, 5000), time.perf_counter()
        with stdio(command) as client:
            client.calls(5000)
            return time.perf_counter() - began

    def large_answer(self, tool):
        with stdio(_recording(tool, next(self._paths))) as client:
            # Until the next answer, since a recorder may do its work after it has relayed.
            return timed(client.call, 0, 16 * 10**6) + timed(client.call, 1)

    def http_round_trip(self, tool):
        with running([*SERVER, "http"]) as server:
            url = server.stdout.readline().decode().strip()
            if tool == "no proxy":
                return _median_call(url)
            with socket.create_server(("127.0.0.1", 0)) as free:
                port = free.getsockname()[1]
            with running(_recording_http(tool, next(self._paths), url, port)) as proxy:
                while proxy.poll() is None and not _is_open(port):
                    time.sleep(0.05)
                return _median_call(f"http://127.0.0.1:{port}/mcp")

    def _replaying(self, tool, calls):
        if (tool, calls) not in self._recorded:
            self._recorded[tool, calls] = next(self._paths)
            with stdio(_recording(tool, self._recorded[tool, calls])) as client:
                client.calls(calls)
        program = OURS if tool == "mcp-replay" else peers.command(tool)
        return [*program, "replay" if tool == "mcp-rec" else "serve", self._recorded[tool, calls]]


def _first_answer(command):
    began = time.perf_counter()
    with stdio(command) as client:
        client.call(0)
        return time.perf_counter() - began


def _recording(tool, path):
    if tool == "no proxy":
        return SERVER
    if tool == "mcp-replay":
        return [*OURS, "record", path, "--", *SERVER]
    return [
        *peers.command(tool),
        "record",
        "-o" if tool == "mcp-rec" else "--cassette",
        path,
        "--",
        *SERVER,
    ]


def _recording_http(tool, path, url, port):
    if tool == "mcp-replay":
        return [*OURS, "record", path, "--url", url, "--port", port]
    if tool == "mcp-cassette":
        return [*peers.command(tool), "record", "--cassette", path, "--url", url, "--port", port]
    target = url.removesuffix("/mcp")
    return [*peers.command(tool), "record", "--output", path, "--target", target, "--port", port]


def _is_open(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def _median_call(url):
    client = HttpClient(url).open()
    return statistics.median(timed(client.call, number) for number in range(300))


_ON_STDIO = ("mcp-rec", "mcp-cassette", "mcp-replay")
_RECORDERS, _ON_HTTP = ("no proxy", *_ON_STDIO), ("no proxy", *TOOLS[2:])
# The work, its method, who does it, and whose time ours is divided by.
ROWS = (
    ("Spawn `serve` on 20 calls, to the first answer", Speed.start, _ON_STDIO, ["mcp-rec"]),
    ("The same, with an option", Speed.start_with_option, _ON_STDIO, ["mcp-rec"]),
    ("1 KB round trip, recording on stdio", Speed.round_trip, _RECORDERS, ["mcp-rec"]),
    ("Start and replay 5,000 calls on stdio", Speed.replay, _ON_STDIO, ["mcp-rec"]),
    ("16 MB answer, recording on stdio", Speed.large_answer, _RECORDERS, ["mcp-rec"]),
    ("1 KB round trip, recording on HTTP", Speed.http_round_trip, _ON_HTTP, TOOLS[2:4]),
)


def measure(folder):
    """Prints a table. Its rows have no bounds."""
    speed = Speed(folder)
    print(f"| Work | {' | '.join(TOOLS)} | Ratio |\n{'|---' * (len(TOOLS) + 2)}|")
    for title, method, tools, rivals in ROWS:
        rounds, deadline = [], time.monotonic() + LEAST_SECONDS
        while len(rounds) < LEAST_ROUNDS or time.monotonic() < deadline:
            rounds.append({tool: method(speed, tool) for tool in tools})
        times = {tool: statistics.median(each[tool] for each in rounds) for tool in tools}
        ratio = times["mcp-replay"] / min(times[each] for each in rivals)
        cells = " | ".join(shown(times[tool]) if tool in times else "" for tool in TOOLS)
        print(f"| {title} | {cells} | {ratio:.2f} |", flush=True)
    return []


def shown(seconds):
    return f"{seconds * 1e6:,.0f} µs" if seconds < 0.01 else f"{seconds * 1e3:,.0f} ms"
