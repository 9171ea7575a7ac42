"""Large cassettes, long recordings, long transcripts and many clients."""

import asyncio
import json
import os
import random
import statistics
import subprocess
import time
from urllib.parse import urlsplit

import psutil
import uvloop

from benchmarks.clients import (
    INITIALIZE,
    OURS,
    SERVER,
    HttpClient,
    call,
    header_in,
    post,
    running,
    stdio,
    timed,
)
from benchmarks.server import result
from benchmarks.speed import shown

MB = 10**6
CLIENTS = 200


def measure(folder):
    """Prints a table, and yields whether each row holds."""
    print("| Measure | Found | Bound |\n|---|---|---|")
    parts = _large_cassettes, _placeholders, _near_matches, _long_recording, _many_clients
    for part in (*parts, _long_transcripts):
        for title, found, bound, holds in part(folder):
            print(f"| {title} | {found} | {bound} |", flush=True)
            yield holds


def _memory(process):
    return psutil.Process(process.pid).memory_info().rss


def _peak_memory(process):
    with open(f"/proc/{process.pid}/status") as status:
        return next(int(line.split()[1]) * 1024 for line in status if line.startswith("VmHWM"))


def _in_bulk(client, numbers, size=1000):
    for start in range(0, len(numbers), 100):
        some = numbers[start : start + 100]
        client.tell(b"\n".join(call(number, size) for number in some))
        for _ in some:
            client.process.stdout.readline()


def _record(path, calls):
    with stdio([*OURS, "record", path, "--", *SERVER]) as client:
        _in_bulk(client, range(calls))
    return path


def _replay(path, calls):
    began = time.perf_counter()
    with stdio([*OURS, "serve", path]) as client:
        start = time.perf_counter() - began
        each = statistics.median(timed(client.call, number) for number in range(calls))
        misses = [timed(client.ask, call(calls + number)) for number in range(3)]
        return start, each, _peak_memory(client.process), max(misses)


def _large_cassettes(folder):
    paths = {calls: _record(folder / f"{calls}.jsonl", calls) for calls in (1, 10_000, 100_000)}
    rounds = [[_replay(path, calls) for calls, path in paths.items()] for _ in range(5)]
    (start, *_), (small_start, small_each, *_), (large_start, each, memory, miss) = (
        map(statistics.median, zip(*runs, strict=True)) for runs in zip(*rounds, strict=True)
    )
    small_loading, loading = small_start - start, large_start - start
    size = paths[100_000].stat().st_size
    yield (
        "A call, at 10,000 and at 100,000 calls of 1 KB",
        f"{shown(small_each)}, {shown(each)}",
        "Grows 1.5 times at most",
        each < 1.5 * small_each,
    )
    yield (
        "Loading those: the time that they add to the start of `serve`",
        f"{shown(small_loading)}, {shown(loading)}",
        "Grows 15 times at most",
        loading < 15 * small_loading,
    )
    most = 2 * size + 60 * MB
    yield (
        f"Peak memory for the larger, a file of {size / MB:.0f} MB",
        f"{memory / MB:.0f} MB",
        f"{most / MB:.0f} MB",
        memory < most,
    )
    yield (
        "A miss report at that size, the slowest of the first three",
        shown(miss),
        "100 ms",
        miss < 0.1,
    )


def _placeholders(folder):
    def replay(secret, calls):
        def request(number):
            arguments = b'"arguments":{"%s":"Wint3r-Harb0ur",' % secret
            return call(number).replace(b'"arguments":{', arguments)

        path = folder / f"{secret.decode()}-{calls}.jsonl"
        with stdio([*OURS, "record", path, "--", *SERVER]) as client:
            for number in range(calls):
                client.ask(request(number))
        with stdio([*OURS, "serve", path]) as client:
            return statistics.median(timed(client.ask, request(each)) for each in range(calls))

    plain, few, many = replay(b"note", 20_000), *(replay(b"password", n) for n in (2_000, 20_000))
    yield (
        "A call with a placeholder, at 2,000 and at 20,000 such calls; and one without",
        f"{shown(few)}, {shown(many)}; {shown(plain)}",
        "Grows 1.5 times at most",
        many < 1.5 * few,
    )


def _long_recording(folder):
    with stdio([*OURS, "record", folder / "long.jsonl", "--", *SERVER]) as client:
        _in_bulk(client, range(50_000), 100)
        early = _memory(client.process)
        _in_bulk(client, range(50_000, 500_000), 100)
        late = _memory(client.process)
    yield (
        "Memory after recording 100,000 and 1,000,000 messages",
        f"{early / MB:.0f} MB, {late / MB:.0f} MB",
        "Grows 5 MB at most",
        late < early + 5 * MB,
    )


def _many_clients(folder):
    path = _record(folder / "shared.jsonl", CLIENTS)
    with running([*SERVER, "fixed"]) as bare, running([*OURS, "serve", path, "--port", 0]) as ours:
        urls = [each.stdout.readline().decode().strip() for each in (bare, ours)]
        rounds = [
            [uvloop.run(_load(url, is_checked=url == urls[1])) for url in urls] for _ in range(9)
        ]
    theirs, own = (
        statistics.median(rate for rate, _ in each) for each in zip(*rounds, strict=True)
    )
    wrong = sum(each[1][1] for each in rounds)
    yield (
        f"Requests a second with {CLIENTS} HTTP clients: a bare aiohttp handler, and replay",
        f"{theirs:,.0f}, {own:,.0f}",
        "Half of the bare handler",
        own >= theirs / 2,
    )
    yield "Wrong answers and errors among those", wrong, 0, not wrong
    yield from _abandoned_sessions(path)


async def _load(url, *, is_checked):
    address, expected = urlsplit(url).netloc, result(1000)
    answers = []

    async def client(number):
        reader, writer = await asyncio.open_connection(*address.split(":"))

        async def ask(request):
            writer.write(request)
            headers = dict(
                map(header_in, (await reader.readuntil(b"\r\n\r\n"))[:-4].split(b"\r\n"))
            )
            return headers, await reader.readexactly(int(headers[b"content-length"]))

        headers, _ = await ask(post(address, INITIALIZE, b""))
        request = post(address, call(number), headers.get(b"mcp-session-id", b""))
        right = b'{"jsonrpc":"2.0","id":%d,"result":%s}' % (number + 1, expected)
        for _ in range(100):
            answers.append((await ask(request))[1] == right or not is_checked)
        writer.close()

    began = time.perf_counter()
    await asyncio.gather(*map(client, range(CLIENTS)))
    return len(answers) / (time.perf_counter() - began), answers.count(False)


def _abandoned_sessions(path):
    def abandon(count):
        for _ in range(count):
            client.forget_session()
            client.open()

    with running([*OURS, "serve", path, "--port", 0]) as ours:
        client = HttpClient(ours.stdout.readline().decode().strip())
        abandon(20_000)
        early = _memory(ours)
        abandon(40_000)
        late = _memory(ours)
    yield (
        "Memory after 20,000 and 60,000 abandoned sessions",
        f"{early / MB:.0f} MB, {late / MB:.0f} MB",
        "Grows 5 MB at most",
        late < early + 5 * MB,
    )


def _near_matches(folder):
    words = [f"{a}{b}{c}" for a in "bdfgklmnp" for b in ("al", "or", "un") for c in "dkmt"]
    draw = random.Random(0)
    queries = [" ".join(draw.sample(words, 6)) for _ in range(10_000)]

    def request(query):
        return call(0).replace(b'"week":0', b'"query":"%s"' % query.encode())

    with stdio([*OURS, "record", folder / "near.jsonl", "--", *SERVER]) as client:
        for each in queries:
            client.ask(request(each))
    with stdio([*OURS, "serve", folder / "near.jsonl", "--match", "near"]) as client:

        def ask(query):
            assert b'"result"' in client.ask(request(f"please find the {query}"))

        times = [timed(ask, each) for each in queries[::100]]
    yield (
        "A near match among 10,000 calls of one tool: the median, and the slowest of 100",
        f"{shown(statistics.median(times))}, {shown(max(times))}",
        "20 ms",
        statistics.median(times) < 0.02,
    )


def _long_transcripts(folder):
    (small_time, small), (large_time, large) = (_import(folder, n * MB) for n in (50, 500))
    yield (
        "`import` of a Claude Code transcript of 50 and of 500 MB: the time, and peak memory",
        f"{shown(small_time)}, {shown(large_time)}; {small / MB:.0f} MB, {large / MB:.0f} MB",
        "Grows 20 MB at most",
        large < small + 20 * MB,
    )


def _import(folder, size):
    """Every second call is an MCP call, and each result has 10 KB."""
    path, content = folder / "transcript.jsonl", [{"type": "text", "text": "a few words " * 850}]
    with path.open("w") as file:
        for number in range(size // 10_000):
            name = "mcp__planner__find" if number % 2 else "Bash"
            use = {"type": "tool_use", "id": str(number), "name": name, "input": {"n": number}}
            answer = {"type": "tool_result", "tool_use_id": str(number), "content": content}
            for kind, block in ("assistant", use), ("user", answer):
                print(json.dumps({"type": kind, "message": {"content": [block]}}), file=file)
    began = time.perf_counter()
    command = [*OURS, "import", folder / f"imported-{size}.jsonl", "--from", path]
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    assert status == 0
    path.unlink()
    return time.perf_counter() - began, usage.ru_maxrss * 1024
