"""Serves cassettes for the npm package, which drives it with JSON lines on stdio.

A request is `{id, op, ...}`, and its answer `{id, value}` or `{id, error, kind}`. To call one of
the test's functions, we send `{call, function, arguments}`, and get `{op: "return", call, value}`
or an error. The package numbers the replays, and its first request to one has the `options`.
"""

import functools
import itertools
import os
import queue
import re
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from threading import Lock
from typing import Any

from mcp_replay.api.replay import CapturingReplay, Replay, prepare
from mcp_replay.capture.capture import Capture
from mcp_replay.capture.captured_server import Unreachable
from mcp_replay.capture.concluding import conclude
from mcp_replay.cassette.names import NUMBER_MARK, label_of, refuse_other_case, stem_in
from mcp_replay.errors import CallbackError, RunFailedError, ToolError, UsageError
from mcp_replay.pipeline.record_modes import mode_for_tests
from mcp_replay.protocol import rawjson
from mcp_replay.runs.conclusion import Conclusion
from mcp_replay.runs.run import Run
from mcp_replay.runs.run_server import is_own_endpoint
from mcp_replay.transports.live.server import Server
from mcp_replay.utils.option_style import OptionStyle

PROTOCOL = 3
_METHODS = (
    *("_answer", "assert_called", "assert_not_called", "assert_order"),
    *("assert_all_played", "assert_faults_fired"),
)
_PROPERTIES = "url", "command", "config", "mcp_servers", "calls", "misses", "is_recording"


class NpmBridge:
    def __init__(self) -> None:
        self._replays: dict[int, Replay] = {}
        self._unopened: dict[int, str] = {}  # Why, by replay.
        self._returns: dict[int, queue.SimpleQueue[dict[str, Any]]] = {}
        self._labels: set[tuple[Path, str]] = set()  # Those in use, each with its cassette.
        self._named: dict[int, tuple[Path, str]] = {}  # By replay, for a test whose name is known.
        self._numbers, self._writing = itertools.count(1), Lock()

    def serve(self) -> None:
        try:
            for line in sys.stdin.buffer:
                request = rawjson.decode(line)
                if request["op"] == "return":
                    self._returns.pop(request["call"]).put(request)
                else:
                    self._send({"id": request["id"], **self._outcome_of(request)})
        finally:
            for run in self._runs(self._replays):
                if run.is_recording or not run.is_over:
                    Conclusion([run], "the test did not finish").settle()

    def _outcome_of(self, request: dict[str, Any]) -> dict[str, Any]:
        try:
            if "env" in request:
                os.chdir(request["cwd"])
                os.environ.clear()
                os.environ.update(request["env"])
            if "options" in request:
                self._begin(request)
            if request.get("replay") in self._unopened and "replays" not in request:
                raise UsageError(self._unopened[request["replay"]])
            return {"value": getattr(self, f"_{request['op']}")(request)}
        except RunFailedError as error:
            return {"error": f"mcp-replay: {error}", "kind": "assertion"}
        except AssertionError as error:
            return {"error": str(error), "kind": "assertion"}
        except Exception as error:  # The other tests go on.
            text = error.args[0] if isinstance(error, KeyError) else error
            return {"error": str(text), "kind": "usage"}

    def _open(self, request: dict[str, Any]) -> None:
        """For a replay that is to start at once. Like any first request, it has been begun."""

    def _begin(self, request: dict[str, Any]) -> None:
        try:
            self._replays[request.get("replay", 0)] = self._new_replay(request)
        except Exception as error:  # Further requests may be on their way.
            self._unopened[request.get("replay", 0)] = str(error)
            raise

    def _new_replay(self, request: dict[str, Any]) -> Replay:
        if request["protocol"] != PROTOCOL:
            raise UsageError(
                "the npm package and the program are of different versions. Update both"
            )
        options = _in_snake_case(request["options"])
        if isinstance(options.get("match"), dict):
            options["match"] = {
                tool: self._callable(each) for tool, each in options["match"].items()
            }
        cassette, test = request.get("cassette"), request.get("test")
        recorder, label = request.get("recorder"), ""
        if test and cassette:
            label = label_of(Path(test["file"]).resolve(), test["name"], Path(cassette))
        elif test:
            cassette = _cassette_of(test, options)
        elif recorder and cassette:
            label = self._free_label(recorder, Path(cassette).resolve())
        allow_misses = options.pop("allow_misses", False)
        capture = options.pop("capture", False)
        if capture and test and (root := Path.cwd()) != root.parent:  # As under pytest.
            options["vars"] = {"rootdir": str(root)} | (options.get("vars") or {})
        style = OptionStyle.JAVASCRIPT
        replay = prepare(
            cassette, options, style, allow_misses=allow_misses, capture=capture, test=label
        )
        if isinstance(replay, CapturingReplay):
            return replay  # To enter it would hook the Python SDK.
        replay.__enter__()
        if recorder and recorder["name"] and cassette:
            self._named[request["replay"]] = Path(cassette).resolve(), label
        return replay

    def _free_label(self, test: dict[str, Any], cassette: Path) -> str:
        """With a number if it is in use, so that no recording replaces another of the same run."""
        first = label_of(Path(test["file"]).resolve(), test["name"] or "replay", cassette)
        labels = itertools.chain(
            [first], (f"{first}{NUMBER_MARK}{each}" for each in itertools.count(2))
        )
        label = next(each for each in labels if (cassette, each) not in self._labels)
        self._labels.add((cassette, label))
        return label

    def _use(self, request: dict[str, Any]) -> Any:
        replay, name = self._replays[request["replay"]], request["name"]
        subject: Any = replay[request["server"]] if request.get("server") else replay
        if name in _PROPERTIES:
            value = getattr(subject, name)
            return str(value) if isinstance(value, Path) else value
        assert name in _METHODS
        arguments = request["arguments"]
        if name == "_answer" and arguments[2]:
            function = self._callable(arguments[2])
            arguments[2] = lambda **sent: function(sent)
        return getattr(subject, name)(*arguments, **_in_snake_case(request.get("keywords", {})))

    def _connect(self, request: dict[str, Any]) -> dict[str, str | None]:
        [capture] = self._captures([request["replay"]])
        try:
            server = _server_of(request["server"])
            headers, signs_in = request["identity"] if server.url else ((), False)
            return {"place": capture.connect(server, dict(headers), signs_in=signs_in)}
        except Unreachable as reason:
            return {"unreachable": str(reason)}
        except UsageError as error:  # The package adds the name.
            raise UsageError(str(error).removeprefix("mcp-replay: ")) from None

    def _needs_server(self, request: dict[str, Any]) -> bool:
        [capture] = self._captures([request["replay"]])
        return capture.needs_server() or any(each.needs_server for each in capture.runs.values())

    def _may_record(self, _: dict[str, Any]) -> bool:
        return mode_for_tests() != "none"

    def _is_own(self, request: dict[str, Any]) -> bool:
        return is_own_endpoint(request["place"])

    def _stop(self, request: dict[str, Any]) -> bool:
        """Returns whether a recording would replace an older one, if the test passes."""
        for capture in self._captures(request["replays"]):
            capture.is_over = True
        return Conclusion(self._runs(request["replays"]), None).would_replace

    def _close(self, request: dict[str, Any]) -> None:
        """The replays are kept, since their calls can still be read."""
        replays = self._opened(request["replays"])
        runs = [each._run for each in replays if each._run]
        # A test has one capture. Any before it has given way, and was closed then.
        capture = next(iter(self._captures(request["replays"])), None)
        error = conclude(runs, capture, None if request["passed"] else "the test did not pass")[1]
        if error or not request["passed"]:  # A retry of the test gets the same label.
            self._labels -= {self._named.get(each) for each in request["replays"]}
        if error:
            raise error

    def _runs(self, numbers: Iterable[int]) -> list[Run]:
        return [run for each in self._opened(numbers) for run in each._runs().values()]

    def _captures(self, numbers: Iterable[int]) -> list[Capture]:
        return [each._capture for each in self._opened(numbers) if each._capture]

    def _opened(self, numbers: Iterable[int]) -> list[Replay]:
        return [self._replays[each] for each in numbers if each in self._replays]

    def _callable(self, given: Any) -> Callable[..., Any] | Any:
        return (
            functools.partial(self._call, given["function"]) if isinstance(given, dict) else given
        )

    def _call(self, function: int, *arguments: object) -> Any:
        """It runs in a thread of its own."""
        number = next(self._numbers)
        returned = self._returns[number] = queue.SimpleQueue()
        self._send({"call": number, "function": function, "arguments": arguments})
        outcome = returned.get()
        if "error" in outcome:
            raise (ToolError if outcome["kind"] == "tool" else CallbackError)(outcome["error"])
        return outcome.get("value")

    def _send(self, message: dict[str, Any]) -> None:
        with self._writing:
            sys.stdout.buffer.write(rawjson.encode(message) + b"\n")
            sys.stdout.buffer.flush()


def _cassette_of(test: dict[str, Any], options: dict[str, Any]) -> str | None:
    """A test's own cassette, as under pytest. None if it has none, and no server to record."""
    file = Path(test["file"])
    is_folder = any(map(options.get, ("servers", "config", "capture")))
    folder = file.parent / "cassettes" / file.stem
    path = folder / stem_in(folder, test["name"], has_twin=test["hasTwin"])
    if is_folder or path.is_dir():
        refuse_other_case(path)
        return f"{path}{os.sep}"
    cassette = Path(f"{path}.jsonl")
    refuse_other_case(cassette)
    return str(cassette) if options.get("server") or cassette.exists() else None


def _server_of(given: dict[str, Any]) -> Server:
    if "url" in given:
        return Server(given["transport"], url=given["url"])
    environment, folder = given["environment"], Path(given["folder"])
    unset = frozenset(os.environ.keys() - environment.keys())
    return Server("stdio", given["command"], environment, folder, unset=unset)


def _in_snake_case(options: dict[str, Any]) -> dict[str, Any]:
    return {
        re.sub("[A-Z]", lambda c: f"_{c[0].lower()}", name): part for name, part in options.items()
    }
