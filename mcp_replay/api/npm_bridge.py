"""Serves cassettes for the npm package, which drives it with JSON lines on stdio.

A request is `{id, op, ...}`, and its answer `{id, value}` or `{id, error, kind}`. To call one of
the test's functions, we send `{call, function, arguments}`, and get `{op: "return", call, value}`
or an error.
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

from mcp_replay.api.replay import Replay, prepare
from mcp_replay.cassette.names import NUMBER_MARK, label_of, refuse_other_case, stem_in
from mcp_replay.errors import CallbackError, RunFailedError, ToolError, UsageError
from mcp_replay.protocol import rawjson
from mcp_replay.runs.conclusion import Conclusion
from mcp_replay.runs.run import Run
from mcp_replay.utils.option_style import OptionStyle

PROTOCOL = 2
_METHODS = (
    *("_answer", "assert_called", "assert_not_called", "assert_order"),
    *("assert_all_played", "assert_faults_fired"),
)
_PROPERTIES = "url", "command", "config", "mcp_servers", "calls", "misses"


class NpmBridge:
    def __init__(self) -> None:
        self._replays: dict[int, Replay] = {}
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
            return {"value": getattr(self, f"_{request['op']}")(request)}
        except RunFailedError as error:
            return {"error": f"mcp-replay: {error}", "kind": "assertion"}
        except AssertionError as error:
            return {"error": str(error), "kind": "assertion"}
        except Exception as error:  # The other tests go on.
            text = error.args[0] if isinstance(error, KeyError) else error
            return {"error": str(text), "kind": "usage"}

    def _open(self, request: dict[str, Any]) -> int:
        if request["protocol"] != PROTOCOL:
            raise UsageError(
                "the npm package and the program are of different versions. Update both"
            )
        os.chdir(request["cwd"])
        os.environ.clear()
        os.environ.update(request["env"])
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
        replay = prepare(
            cassette, options, OptionStyle.JAVASCRIPT, allow_misses=allow_misses, test=label
        )
        number = next(self._numbers)
        self._replays[number] = replay.__enter__()
        if recorder and recorder["name"] and cassette:
            self._named[number] = Path(cassette).resolve(), label
        return number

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

    def _stop(self, request: dict[str, Any]) -> bool:
        """Returns whether a recording would replace an older one, if the test passes."""
        return Conclusion(self._runs(request["replays"]), None).would_replace

    def _close(self, request: dict[str, Any]) -> None:
        """The replays are kept, since their calls can still be read."""
        runs = self._runs(request["replays"])
        error = Conclusion(runs, None if request["passed"] else "the test did not pass").settle()
        if error or not request["passed"]:  # A retry of the test gets the same label.
            self._labels -= {self._named.get(each) for each in request["replays"]}
        if error:
            raise error

    def _runs(self, numbers: Iterable[int]) -> list[Run]:
        return [run for each in numbers if (run := self._replays[each]._run)]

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
    file, is_folder = Path(test["file"]), options.get("servers") or options.get("config")
    folder = file.parent / "cassettes" / file.stem
    path = folder / stem_in(folder, test["name"], has_twin=test["hasTwin"])
    if is_folder or path.is_dir():
        refuse_other_case(path)
        return f"{path}{os.sep}"
    cassette = Path(f"{path}.jsonl")
    refuse_other_case(cassette)
    return str(cassette) if options.get("server") or cassette.exists() else None


def _in_snake_case(options: dict[str, Any]) -> dict[str, Any]:
    return {
        re.sub("[A-Z]", lambda c: f"_{c[0].lower()}", name): part for name, part in options.items()
    }
