"""Adds the example server's refusals to the demo cassette, so that a replay of it conforms.

The other exchanges of `conform` and `verify` are left out: as the newest take, they would hide
those of the example client.
"""

import json
import tempfile
from pathlib import Path

from tests.support.processes import ROOT, listen, planner_on_http, run_cli

PLANNER = ["python", "examples/planner_server.py"]
HANDSHAKE = ("initialize", "notifications/initialized")


def is_wanted(line, earlier):
    message = line.get("message", {})
    if message.get("method") == "notifications/cancelled":
        return earlier.get("message", {}).get("method", "").endswith("/acknowledged")
    is_refusal = "error" in message and isinstance(message["id"], int)
    return is_refusal or message.get("method") == "subscriptions/listen"


def refusals_in(cassette):
    texts = cassette.read_text().splitlines(keepends=True)[1:]
    lines = list(map(json.loads, texts))
    places = [(line["take"], line.get("session"), line.get("exchange")) for line in lines]
    wanted = {places[n] for n, line in enumerate(lines) if is_wanted(line, lines[n - 1])}
    sessions = {place[:2] for place in wanted}
    for place, line in zip(places, lines, strict=True):
        if place[:2] in sessions and line.get("message", {}).get("method") in HANDSHAKE:
            wanted.add(place)
    return [
        text
        for text, place, line in zip(texts, places, lines, strict=True)
        if place in wanted or "recorded" in line
    ]


def main():
    with tempfile.TemporaryDirectory() as folder:
        cassette = Path(folder, "all.jsonl")
        run_cli("conform", "--record", cassette, "--", *PLANNER, cwd=ROOT).check_returncode()
        with planner_on_http(8000) as url, listen("record", cassette, "--url", url) as recorder:
            run_cli("verify", recorder.url).check_returncode()
        with (ROOT / "cassettes/demo.jsonl").open("a") as demo:
            demo.writelines(refusals_in(cassette))


if __name__ == "__main__":
    main()
