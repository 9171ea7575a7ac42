"""mcp-replay and its peers on the same work, in turns. Each figure is a median."""

import itertools
import socket
import statistics
import time

from benchmarks import peers
from benchmarks.clients import OURS, SERVER, HttpClient, running, stdio, timed

TOOLS = ("no proxy", "mcp-rec", "mcp-cassette", "mcp-recorder", "mcp-replay")
LEAST_ROUNDS, LEAST_SECONDS = 5, 15
OPTIONS = ["--ignore", "/arguments/now"]  # Users seldom run a command with none.
PAUSE_SECONDS = 0.003  # A real client does not call in a burst, so each process has gone idle.


class Speed:
    def __init__(self, folder):
        self._paths = (folder / f"{number}.json" for number in itertools.count())
        self._recorded = {}

    def start(self, tool):
        return _first_answer(self._replaying(tool, 20))

    def round_trip(self, tool):
        with stdio(_recording(tool, next(self._paths))) as client:
            return _median_of_paced(client)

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
        if tool == "mcp-replay":
            return [*OURS, "serve", self._recorded[tool, calls], *OPTIONS]
        verb = "replay" if tool == "mcp-rec" else "serve"
        return [*peers.command(tool), verb, self._recorded[tool, calls]]


def _first_answer(command):
    began = time.perf_counter()
    with stdio(command) as client:
        client.call(0)
        return time.perf_counter() - began


def _recording(tool, path):
    if tool == "no proxy":
        return SERVER
    if tool == "mcp-replay":
        return [*OURS, "record", path, *OPTIONS, "--", *SERVER]
    flag = "-o" if tool == "mcp-rec" else "--cassette"
    return [*peers.command(tool), "record", flag, path, "--", *SERVER]


def _recording_http(tool, path, url, port):
    if tool == "mcp-replay":
        return [*OURS, "record", path, *OPTIONS, "--url", url, "--port", port]
    if tool == "mcp-cassette":
        return [*peers.command(tool), "record", "--cassette", path, "--url", url, "--port", port]
    target = url.removesuffix("/mcp")
    return [*peers.command(tool), "record", "--output", path, "--target", target, "--port", port]


def _is_open(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def _median_call(url):
    return _median_of_paced(HttpClient(url).open())


def _median_of_paced(client):
    times = []
    for number in range(150):
        time.sleep(PAUSE_SECONDS)
        times.append(timed(client.call, number))
    return statistics.median(times)


_ON_STDIO = ("mcp-rec", "mcp-cassette", "mcp-replay")
_RECORDERS, _ON_HTTP = ("no proxy", *_ON_STDIO), ("no proxy", *TOOLS[2:])
# The work, its method, who does it, and the bound on our time divided by the fastest peer's.
ROWS = (
    ("Spawn `serve` on 20 calls, to the first answer", Speed.start, _ON_STDIO, 2.5),
    ("Start and replay 5,000 calls on stdio", Speed.replay, _ON_STDIO, 1.0),
    ("1 KB round trip, recording on stdio", Speed.round_trip, _RECORDERS, 1.4),
    ("1 KB round trip, recording on HTTP", Speed.http_round_trip, _ON_HTTP, 0.4),
    ("16 MB answer, recording on stdio", Speed.large_answer, _RECORDERS, 0.7),
)


def measure(folder):
    """Prints a table, and yields whether each row holds."""
    speed = Speed(folder)
    print(f"| Work | {' | '.join(TOOLS)} | Ratio | Bound |\n{'|---' * (len(TOOLS) + 3)}|")
    for title, method, tools, bound in ROWS:
        rounds, deadline = [], time.monotonic() + LEAST_SECONDS
        while len(rounds) < LEAST_ROUNDS or time.monotonic() < deadline:
            rounds.append({tool: method(speed, tool) for tool in tools})
        times = {tool: statistics.median(each[tool] for each in rounds) for tool in tools}
        ratio = times["mcp-replay"] / min(times[each] for each in tools if each in TOOLS[1:-1])
        cells = " | ".join(shown(times[tool]) if tool in times else "" for tool in TOOLS)
        print(f"| {title} | {cells} | {ratio:.2f} | {bound} |", flush=True)
        yield ratio <= bound


def shown(seconds):
    return f"{seconds * 1e6:,.0f} µs" if seconds < 0.01 else f"{seconds * 1e3:,.0f} ms"
