"""The part of the page's API with which the user calls a server."""

from typing import Any

import msgspec

from mcp_replay.cassette.reader import Take
from mcp_replay.client.arguments import parse_object
from mcp_replay.client.recorded_calls import RecordedCall
from mcp_replay.errors import UsageError
from mcp_replay.protocol import names
from mcp_replay.ui import views
from mcp_replay.ui.copied_commands import CopiedCommands
from mcp_replay.ui.explorer import Explorer
from mcp_replay.ui.explorer_session import ExplorerCall
from mcp_replay.ui.routes import PageRequest, Routes
from mcp_replay.ui.subject import PageSubject
from mcp_replay.ui.traffic import Traffic
from mcp_replay.utils import logs


class _Call(msgspec.Struct):
    method: str
    target: str
    arguments: str = "{}"
    item: str = ""


class ExplorerRoutes:
    """All that they send to the page has passed `HiddenSecrets`."""

    def __init__(
        self,
        explorer: Explorer,
        subject: PageSubject,
        commands: CopiedCommands,
        traffic: Traffic,
        server: str,
    ) -> None:
        self._explorer, self._subject, self._commands = explorer, subject, commands
        self._traffic, self._server = traffic, server
        self._hide, self._restore = subject.secrets.hide, subject.secrets.restore

    def routes(self) -> Routes:
        explorer = self._explorer
        return {
            "POST /connect": lambda _: explorer.connect(),
            "POST /reconnect": self._reconnect,
            "POST /questions/N": self._answer,
            "GET /lists": lambda _: self._hide(explorer.lists),
            "POST /runs": self._start,
            "GET /runs/N": self._view,
            "GET /runs/N/raw": lambda request: views.as_text(self._hide(self._run(request).result)),
            "DELETE /runs/N": lambda request: explorer.cancel(self._run(request)),
            "POST /command": self._command,
        }

    def state(self) -> dict[str, Any]:
        explorer, hide = self._explorer, self._hide
        questions = explorer.person.questions.values()
        return {
            "questions": [e | {"params": views.as_text(hide(e["params"]))} for e in questions],
            "signInLink": explorer.person.sign_in_link,
            "connection": hide(explorer.connection),
            "runs": [self._summary(each) for each in explorer.runs.values()],
        }

    def _summary(self, run: ExplorerCall) -> dict[str, Any]:
        shown = {name: getattr(run, name) for name in ("id", "item", "status", "seconds")}
        return shown | {"progress": self._hide(run.progress), "task": self._hide(run.task_status)}

    async def _reconnect(self, _: PageRequest) -> object:
        return self._hide(await self._explorer.reconnect())

    def _answer(self, request: PageRequest) -> None:
        self._explorer.person.answer(request.number, self._restore(request.json(dict)))

    def _start(self, request: PageRequest) -> dict[str, Any]:
        call = request.json(_Call)
        target, arguments = self._restore([call.target, _arguments_of(call)])
        return self._summary(self._explorer.start(call.method, target, arguments, call.item))

    def _view(self, request: PageRequest) -> dict[str, Any]:
        run = self._run(request)
        rows = self._traffic.between(self._server, run.began, run.began + (run.seconds or 0))
        own = [each for each in rows if each.request.meta.get("progressToken") in run.tokens]
        # A new handshake or a task's polls are for this call too. Other calls and lists are not.
        rows = own + [e for e in rows if e.method not in (*names.CALL_METHODS, *names.LIST_ITEMS)]
        exchange = own[-1].as_json() | {"warning": logs.redacted(own[-1].warning)} if own else None
        faults = sorted({each.fault for each in rows if each.fault})
        view = views.run_view(run, self._explorer.tools, self._hide)
        return view | {"faults": faults, "exchange": exchange}

    def _command(self, request: PageRequest) -> str:
        given = request.json(_Call)
        version = self._explorer.connection.get("protocol")
        call = RecordedCall(Take(0), given.method, given.target, _arguments_of(given), version)
        call.answers = self._answers_for(call)
        return self._commands.calling(call)

    def _answers_for(self, call: RecordedCall) -> list[dict[str, Any]]:
        """Those that the user last gave to this tool's questions, or else the cassette's."""
        runs = [each for each in self._explorer.runs.values() if each.answers]
        earlier = [*(self._subject.recorded or ()), *runs]
        own = [e for e in earlier if (e.method, e.target) == (call.method, call.target)]
        same = [each for each in own if each.arguments == call.arguments] or own
        answers: list[dict[str, Any]] = self._hide(same[-1].answers) if same else []
        return answers

    def _run(self, request: PageRequest) -> ExplorerCall:
        if (run := self._explorer.runs.get(request.number)) is None:
            raise UsageError("this result is no longer kept")
        return run


def _arguments_of(call: _Call) -> dict[str, Any]:
    return parse_object(call.arguments, "the arguments")
