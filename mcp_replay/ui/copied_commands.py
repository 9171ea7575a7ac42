"""The commands behind "Copy as command", which repeat in a terminal what the page did."""

from mcp_replay.client.recorded_calls import RecordedCall
from mcp_replay.client.script import can_name, command_of
from mcp_replay.errors import UsageError
from mcp_replay.protocol import names
from mcp_replay.protocol.message import request_message
from mcp_replay.ui.answer_switches import AnswerSwitches
from mcp_replay.ui.subject import PageSubject

_LIST_WORDS = {
    "tools/list": "tool list",
    "prompts/list": "prompt list",
    "resources/list": "resource list",
    "resources/templates/list": "resource templates",
}


class CopiedCommands:
    """For one server. The answers that were written on the page go into the command itself."""

    def __init__(self, subject: PageSubject, answers: AnswerSwitches) -> None:
        self._subject, self._answers = subject, answers

    def calling(self, call: RecordedCall) -> str:
        if call.method not in names.CALL_METHODS or not can_name(call):
            raise UsageError("no command makes this call")
        target = "uri" if call.method == "resources/read" else "name"
        params = {target: call.target, "arguments": call.arguments}
        written = self._answers.content(request_message(b"1", call.method, params))
        return command_of(call, self._subject.naming, written)

    def listing(self) -> dict[str, str]:
        naming = self._subject.naming
        return {method: command_of(words.split(), naming) for method, words in _LIST_WORDS.items()}

    def serving(self, *, needs_port: bool) -> str:
        """With the scenario that the user has downloaded."""
        verb, *rest = self._subject.listening
        lacks_port = needs_port and not any(each.startswith("--port=") for each in rest)
        options = [*rest, *["--port=0"] * lacks_port, "--faults", "scenario.yaml"]
        return command_of([verb], options, self._answers.content())
