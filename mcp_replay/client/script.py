"""A cassette's calls as a bash script of our own commands."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from mcp_replay.cassette.reader import Take
from mcp_replay.cassette.servers import server_arguments
from mcp_replay.client.recorded_calls import RecordedCall
from mcp_replay.protocol import rawjson
from mcp_replay.protocol.eras import VERSIONS
from mcp_replay.protocol.rawjson import as_list, as_object
from mcp_replay.redaction.placeholders import PLACEHOLDER, name_of, variable_for
from mcp_replay.redaction.variables import VARIABLE
from mcp_replay.utils import logs
from mcp_replay.utils.terminal import shell_line, shorten

_VERBS = {"tools/call": "tool call", "resources/read": "resource read", "prompts/get": "prompt get"}
_HOLE = re.compile(f"{PLACEHOLDER.pattern}|{VARIABLE.pattern}")
_LONGEST_WORD = 30_000  # In characters. Linux takes 128 KiB in one argument.

_HEADING = """#!/usr/bin/env bash
# The calls of a cassette. Options given to this script are added to each of them.
"""
_KEEP_RUNNING = r"""keep_running() {  # One process answers the calls that follow.
  local word url command=() others=()
  for word in "${server[@]}"; do
    case $word in --cmd=* | --arg=*) command+=("$word") ;; *) others+=("$word") ;; esac
  done
  [ ${#command[@]} != 0 ] || return 0
  exec 3< <(exec mcp-replay proxy --port 0 --share-session "${command[@]}")
  proxy=$!
  read -r url <&3 || exit 3
  server=(--url "$url" "${others[@]}")
}
stop_running() {
  if [ -n "$proxy" ]; then kill "$proxy"; cat <&3; proxy=; fi
}
proxy=
trap stop_running EXIT"""
_ENCODERS = {
    "json": r"""json() {
  local text=$1
  text=${text//'\'/'\\'}; text=${text//'"'/'\"'}
  text=${text//$'\n'/'\n'}; text=${text//$'\r'/'\r'}; text=${text//$'\t'/'\t'}
  printf %s "$text"
}""",
    "url": r"""url() {
  local LC_ALL=C place char
  for ((place = 0; place < ${#1}; place++)); do
    char=${1:place:1}
    case $char in [A-Za-z0-9/._~-]) printf %s "$char" ;; *) printf %%%02X "'$char" ;; esac
  done
}""",
}


def script_of(calls: list[RecordedCall]) -> str:
    script = _Script({each.session: roots for each in calls if (roots := _roots_in(each.answers))})
    on_stdio = [each for each in calls if each.take.server and each.take.server.command]
    counts = Counter(each.session for each in on_stdio)
    # Group the calls of a stdio server by session, since each session had its own process.
    for call in sorted(
        calls, key=lambda each: (each.take.number, each.session if each.session in counts else 0)
    ):
        script.add(call, shares_process=counts[call.session] > 1)
    return script.text()


def command_of(action: RecordedCall | list[str], naming: list[str], answers: object = None) -> str:
    """One shell command for the user to paste. `answers` is the content of an answers file."""
    script = _Script()
    if isinstance(action, list):
        words = list(map(script.word, action))
    else:
        words = [script.call(action), *_pinning(action)]
    if answers:
        words.append(f"--answers <(printf %s {script.json(answers)})")
    command = " ".join(("mcp-replay", *words, *map(script.word, naming)))
    # On one line, since a shell at a prompt goes on with the next line after a failed check.
    return "\n".join((*script.encoders(), " && ".join((*script.checks(), command))))


def _pinning(call: RecordedCall) -> list[str]:
    return ["--protocol-version", str(call.version)] if call.version in VERSIONS else []


def _roots_in(answers: list[dict[str, Any]]) -> list[Any]:
    return next((as_list(each["roots"]) for each in answers if "roots" in each), [])


def can_name(call: RecordedCall) -> bool:
    return bool(call.target) and not call.target.startswith("-") and "\0" not in call.target


class _Script:
    def __init__(self, roots: dict[int, list[Any]] | None = None) -> None:
        """`roots` are by session, since a session's first command must declare them."""
        self._roots = roots or {}
        self._running: int | None = None  # The session whose server is kept running.
        self._lines: list[str] = []
        self._variables: dict[str, None] = {}
        self._encoders: dict[str, None] = {}
        self._owners: dict[str, Take] = {}  # The first take in which each variable was met.
        self._warned: set[str] = set()
        self._server = ""
        self._take = Take(0)

    def text(self) -> str:
        functions = self.encoders()
        if "keep_running" in self._lines:
            functions.append(_KEEP_RUNNING)
        lines = [_HEADING, *self.checks(), *functions, "status=0", *self._lines, 'exit "$status"\n']
        return "\n".join(lines)

    def add(self, call: RecordedCall, *, shares_process: bool) -> None:
        self._take = call.take
        if not can_name(call):
            logs.warning(
                f"left out {call.method} '{shorten(call.target, 100)}': a command cannot name it"
            )
            return
        # The script must work without the host's file. If no server is saved, the user names one.
        naming = server_arguments(call.take.server and replace(call.take.server, config=None))
        naming += _pinning(call)
        server = f"server=({' '.join(map(self.word, naming))})"
        running = call.session if shares_process else None
        if (server, running) != (self._server, self._running):
            if self._running is not None:
                self._lines.append("stop_running")
            self._lines += ["", server, "keep_running"] if shares_process else ["", server]
            self._server, self._running = server, running
        ending = "true  # It did not succeed in the recording." if call.has_failed else "status=$?"
        self._lines.append(f'mcp-replay {self.call(call)} "${{server[@]}}" "$@" || {ending}')

    def checks(self) -> list[str]:
        return [f': "${{{name}:?this value was not saved, so set it}}"' for name in self._variables]

    def encoders(self) -> list[str]:
        return [_ENCODERS[name] for name in self._encoders]

    def call(self, call: RecordedCall) -> str:
        words = [_VERBS[call.method], self.word(call.target), *self._stubs(call.answers)]
        for root in map(as_object, _roots_in(call.answers) or self._roots.get(call.session, [])):
            name = str(root.get("name") or "").replace("=", "-")
            words.append("--root=" + self.word(f"{name}={root.get('uri')}"))
        if call.arguments:
            arguments = self.json(call.arguments)
            flag = "--json-args - <<<" if len(arguments) > _LONGEST_WORD else "--json-args"
            words += flag, arguments
        return " ".join(words)

    def _stubs(self, answers: list[dict[str, Any]]) -> Iterator[str]:
        replies = [each for each in answers if "role" in each]
        texts = [as_object(each.get("content")).get("text") for each in replies]
        are_plain = all(
            isinstance(each, str) and each.isprintable() and len(each) < _LONGEST_WORD
            for each in texts
        )
        for reply, text in zip(replies, texts, strict=True):
            if are_plain:
                yield f"--sampling-stub={self.word(str(text))}"
            else:
                yield f"--sampling-stub-file <(printf %s {self.json(reply)})"
        for form in (each for each in answers if "action" in each):
            content = as_object(form.get("content"))
            has_reserved_key = {"_action", "_content", "action"} & content.keys()
            is_plain = form["action"] == "accept" and not has_reserved_key
            stub = content if is_plain else {"_action": form["action"], "_content": content}
            yield f"--elicit-stub {self.json(stub)}"

    def json(self, content: object) -> str:
        return self.word(rawjson.encode(content).decode(), "json")

    def word(self, text: str, *encoders: str) -> str:
        """Quote text for the shell, with a variable in place of each placeholder."""
        pieces, position = [], 0
        for hole in _HOLE.finditer(text):
            if hole[1] and hole[1] not in self._take.settings.vars:
                continue
            is_password = text.startswith("http") and text.startswith("@", hole.end())
            own = ["url"] if is_password else []
            if hole[2]:
                own = [hole[2][1:]]
            if hole.start() > position:
                pieces.append(shell_line([text[position : hole.start()]]))
            if hole[1]:
                variable = self._needed(hole[1])
            else:
                variable = self._variable(hole[0], is_argument=bool(encoders))
            pieces.append(self._expansion(variable, [*own, *encoders]))
            position = hole.end()
        if text[position:] or not pieces:
            pieces.append(shell_line([text[position:]]))
        return "".join(pieces)

    def _variable(self, placeholder: str, *, is_argument: bool) -> str:
        """Each take numbers its own placeholders, so one may stand for different secrets."""
        name, take = name_of(placeholder), self._take
        if name in take.settings.redact_env and name.isascii() and name.isidentifier():
            return self._needed(name)
        name = variable_for(placeholder)
        owner, own = self._owners.setdefault(name, take), f"TAKE_{take.number}_{name}"
        if owner.server != take.server:
            return self._needed(own)
        if owner is take or not is_argument:
            return self._needed(name)
        if name not in self._warned:
            self._warned.add(name)
            logs.warning(
                f"several takes hold {placeholder}, and all get ${name}. "
                f"If take {take.number} had another secret, set {own}, and so on"
            )
        return f"{own}:-${self._needed(name)}"

    def _needed(self, name: str) -> str:
        self._variables[name] = None
        return name

    def _expansion(self, variable: str, encoders: list[str]) -> str:
        expansion = f'"${{{variable}}}"'
        for name in encoders:
            self._encoders[name] = None
            expansion = f'"$({name} {expansion})"'
        return expansion
