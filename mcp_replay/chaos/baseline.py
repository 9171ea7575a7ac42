"""`--baseline`: lets a project accept the failures that it already knows about."""

from collections.abc import Sequence
from pathlib import Path

import msgspec

from mcp_replay.chaos.reports.report import ChaosReport
from mcp_replay.chaos.results import Result
from mcp_replay.errors import UsageError
from mcp_replay.protocol import rawjson
from mcp_replay.protocol.eras import Era
from mcp_replay.protocol.exchange import Transport
from mcp_replay.utils import logs
from mcp_replay.utils.files import check_writable, write_whole

FORMAT_VERSION = 1
_Key = tuple[str, str, Transport, str, str]  # The scenario, server, transport, request and era.
# An entry may leave these to its verdict. If it lists none of them, it accepts them all.
_IMPLIED = frozenset(
    (
        *("missed", "hung", "crashed", "untested", "needless-failure", "unmet", "unfired"),
        *("storm", "blind-retry", "stale-session", "early-retry", "left-running"),
    )
)


class KnownFailure(msgspec.Struct, omit_defaults=True, forbid_unknown_fields=True):
    """One accepted failure, as the baseline file stores it."""

    scenario: str
    transport: Transport
    verdict: str
    request: str = ""  # Set only for a run of a sweep.
    note: str = ""
    findings: list[str] = msgspec.field(default_factory=list)
    server: str = ""  # Set only for a server of a folder.
    era: Era | None = None  # Set only by `chaos-server`.

    def accepted(self) -> set[str]:
        if _IMPLIED.isdisjoint(self.findings):
            return {*self.findings, *_IMPLIED, "repeat", self.verdict}
        return set(self.findings)


class _File(msgspec.Struct, forbid_unknown_fields=True):
    mcp_replay_baseline: int
    failures: list[KnownFailure]


class Baseline:
    """The failures that are accepted. Without a file there are none."""

    def __init__(self, path: Path | None, *, updates: bool) -> None:
        if updates and path is None:
            raise UsageError("--update-baseline needs --baseline FILE")
        self._path, self._updates = path, updates
        failures = _read(path) if path and (path.exists() or not updates) else []
        if path and updates:
            check_writable(path)
        self._known: dict[_Key, KnownFailure] = {
            (each.scenario, each.server, each.transport, each.request, each.era or ""): each
            for each in failures
        }

    def settle(self, report: ChaosReport) -> None:
        """Updates the file if asked to, and marks the failures that it accepts."""
        results = report.every_result
        if self._path and self._updates and report.is_conclusive:
            self._update(results, self._path)
        self._apply(results)
        if not report.is_conclusive:
            return
        advice = "add --baseline FILE before the --, and run once with --update-baseline"
        if self._path:
            advice = "run once with --update-baseline before the --"
        for result in report.failures:
            result.how_to_accept = advice

    def _apply(self, results: Sequence[Result]) -> None:
        for result in results:
            known = self._known.get(self._key(result))
            if known is None:
                continue
            if not result.failing:
                result.is_stale = not _still_applies(known, result)
            elif known.verdict != result.verdict:
                result.baseline_remark = f"the baseline has it as {known.verdict}"
            else:
                result.accepted = known.accepted()
                if result.unaccepted:
                    result.baseline_remark = "the baseline lacks this finding"

    def _update(self, results: Sequence[Result], path: Path) -> None:
        """Keeps the entries of runs that were not made, since shards may share the file."""
        for result in results:
            scenario, server, transport, request, _ = key = self._key(result)
            former = self._known.pop(key, None)
            if result.failing:
                kept = _not_ruled_out(former, result) if former else set()
                self._known[key] = KnownFailure(
                    scenario=scenario,
                    transport=transport,
                    verdict=result.verdict,
                    request=request,
                    note=former.note if former else "",
                    findings=sorted(kept.union(each.identity for each in result.failing)),
                    server=server,
                    era=result.trial.era,
                )
            elif former and _still_applies(former, result):
                self._known[key] = former
        content = _File(FORMAT_VERSION, [self._known[key] for key in sorted(self._known)])
        write_whole(path, msgspec.json.format(msgspec.json.encode(content)) + b"\n")
        logs.info(f"wrote {path}")

    def _key(self, result: Result) -> _Key:
        trial = result.trial
        request = trial.step.name if trial.step else ""
        return trial.name, trial.server, trial.transport, request, trial.era or ""


def _still_applies(known: KnownFailure, result: Result) -> bool:
    """For a run that was untested, or that passes only because it was judged less strictly."""
    return not result.is_tested or bool(_not_ruled_out(known, result))


def _not_ruled_out(known: KnownFailure, result: Result) -> set[str]:
    """The entry's findings that the run still has, or that were not looked for."""
    found = {each.identity for each in result.findings}
    return {
        each
        for each in known.findings
        if each in found or each.partition(":")[0] in result.unjudged
    }


def _read(path: Path) -> list[KnownFailure]:
    try:
        content = msgspec.json.decode(path.read_text("utf-8-sig"))
        version = rawjson.as_object(content).get("mcp_replay_baseline")
        if isinstance(version, int) and version > FORMAT_VERSION:
            raise UsageError(
                f"{path}: the baseline has format version {version}. Upgrade mcp-replay"
            )
        return msgspec.convert(content, _File).failures
    except FileNotFoundError:
        raise UsageError(f"{path}: no such baseline. Write it with --update-baseline") from None
    except OSError as error:
        raise UsageError(f"{path}: cannot be read: {error.strerror}") from None
    except rawjson.UNREADABLE as error:
        raise UsageError(f"{path}: not a baseline: {error}. Mend or delete it") from None
