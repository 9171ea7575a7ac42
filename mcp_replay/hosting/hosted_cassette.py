"""A cassette that is served for one client or one test: replayed, or recorded and then kept."""

import sys
import time
from pathlib import Path

import msgspec

from mcp_replay.cassette.completeness import CompletenessCheck
from mcp_replay.cassette.reader import read_cassette, read_lines
from mcp_replay.cassette.redaction.summary import RemovedKinds
from mcp_replay.cassette.servers import describe, likeness
from mcp_replay.cassette.takes import take_lines
from mcp_replay.errors import ServerUnavailableError
from mcp_replay.hosting.hosted_server import HostedServer
from mcp_replay.hosting.order import Order
from mcp_replay.hosting.pending import PendingRecording, replace_with
from mcp_replay.journal import Entry
from mcp_replay.pipeline.record_modes import Action, RecordMode, settle
from mcp_replay.pipeline.saved_settings import inherited
from mcp_replay.pipeline.take_plan import BegunTake
from mcp_replay.utils import logs
from mcp_replay.utils.bundled import find_cassette, is_bundled
from mcp_replay.utils.terminal import printable

_LAST_WORDS_SECONDS = 5  # For a recorder, which has a live server to end.
_KILL_SECONDS = 1
_REMEDY = "to record again, use {0}=all. For a server without state, {0}=new_episodes adds it"


def action_for(order: Order, asked: RecordMode | None, usual: RecordMode) -> Action:
    assert order.cassette is not None
    has_server, has_faults = order.server is not None, bool(order.faults)
    return settle(order.cassette, asked, usual, has_server=has_server, has_faults=has_faults)


def likeness_to(order: Order, cassette: Path) -> int | None:
    """Of the order's server to the one that made the cassette. None if it was another."""
    live, recorded = order.server_description(), [line.server for line in take_lines(cassette)]
    if live is None or not any(recorded):
        return 0
    found = (likeness(each, live) for each in recorded if each)
    return max((each for each in found if each is not None), default=None)


def _other_server(order: Order) -> str | None:
    assert order.cassette is not None
    live, path = order.server_description(), find_cassette(order.cassette)
    if live is None or is_bundled(order.cassette):
        return None
    recorded = [line.server for line in take_lines(path) if line.server]
    if not (others := [each for each in recorded if likeness(each, live) is None]):
        return None
    if len(others) < len(recorded):
        return (
            f"{order.cassette} also holds another server, whose answers may be replayed: "
            f"{describe(others[-1])}. Give each server a cassette of its own"
        )
    return (
        f"{order.cassette} was recorded from another server: {describe(others[-1])}, "
        f"not {describe(live)}. If that is the same one, delete the cassette and record it again"
    )


class HostedCassette:
    def __init__(self, order: Order, action: Action, mode_option: str) -> None:
        assert order.cassette is not None
        self.action = action
        self._name = order.cassette
        self._pending: PendingRecording | None = None
        self._problem: str | None = None
        self.is_over = False
        if action in ("make", "replace"):
            order = msgspec.structs.replace(order, cassette=None)
        order.check()
        if action == "replay" and order.server is not None and not is_bundled(self._name):
            order = msgspec.structs.replace(order, remedy=_REMEDY.format(mode_option))
        self.other_server = _other_server(order) if action in ("replay", "extend") else None
        if self.other_server:
            logs.warning(self.other_server)
        if action != "replay":
            order = self._begin_take(order)
        self.server = HostedServer(order)

    @property
    def misses(self) -> list[str]:
        return [each.text for each in self.entries() if each.event == "miss"]

    @property
    def warnings(self) -> list[str]:
        """Each reason to doubt that the client got what the live server would have said."""
        inexact = [each.text for each in self.entries() if each.event == "inexact"]
        return [*filter(None, [self.other_server]), *dict.fromkeys(inexact)]

    def entries(self) -> list[Entry]:
        return self.server.entries()

    def stop(self) -> PendingRecording | None:
        """Returns what was recorded, if anything was. Call `keep` or `set_aside` on it."""
        if self.is_over:
            return None
        self.is_over = True
        try:
            self.server.stop(_LAST_WORDS_SECONDS if self._pending else _KILL_SECONDS)
            self.entries()
            for line in self.server.log().splitlines():
                print(printable(line.expandtabs()), file=sys.stderr)
        finally:
            self.server.close()
        if self._pending is None:
            return None
        completeness = CompletenessCheck(has_client_passed=True)
        read_lines(self._pending.path, lambda _, line: completeness.note(line))
        if completeness.is_empty:
            self._pending.path.unlink()
            return None
        removed = RemovedKinds()
        with self._pending.path.open("rb") as lines:
            for raw in lines:
                removed.note(raw)
        removed.report()
        # A first recording may hold a server's death. It replaces no earlier one.
        self._problem = completeness.problem(may_hold_failure=self.action == "make")
        return self._pending

    def approve(self, pending: PendingRecording) -> None:
        if self._problem:
            pending.set_aside("the recording failed")
            raise ServerUnavailableError(f"{self._name} could not be recorded: {self._problem}")

    def keep(self, pending: PendingRecording) -> None:
        self.approve(pending)
        if self.action == "replace":
            return replace_with([pending])
        pending.add()
        return logs.info(f"recorded {'new episodes in ' * (self.action == 'extend')}{self._name}")

    def _begin_take(self, order: Order) -> Order:
        redactor = order.redactor()
        if self.action == "extend":
            cassette = read_cassette(find_cassette(self._name))
            settings = inherited(order.settings, cassette, redactor)
            order = msgspec.structs.replace(order, settings=settings)
        self._pending = PendingRecording.beside(Path(self._name))
        writer = order.take_plan(self._pending.path, redactor).open()
        try:
            begun = BegunTake(writer.begin(), time.monotonic())
        finally:
            writer.finish()
        return msgspec.structs.replace(order, recording_into=(self._pending.path, begun))
