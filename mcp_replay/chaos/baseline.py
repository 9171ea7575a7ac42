"""`--baseline`: lets a project accept the failures that it already knows about."""

from collections.abc import Sequence
from pathlib import Path

import msgspec

from mcp_replay.chaos.verdicts import Result
from mcp_replay.errors import UsageError
from mcp_replay.protocol import rawjson
from mcp_replay.protocol.exchange import Transport
from mcp_replay.utils.files import write_whole

FORMAT_VERSION = 1


class KnownFailure(msgspec.Struct, omit_defaults=True, forbid_unknown_fields=True):
    """One accepted failure, as the baseline file stores it."""

    scenario: str
    transport: Transport
    verdict: str
    request: str = ""  # Set only for a run of a sweep.
    note: str = ""
    findings: list[str] = msgspec.field(default_factory=list)
    server: str = ""  # Set only for a server of a folder.


class _File(msgspec.Struct, forbid_unknown_fields=True):
    mcp_replay_baseline: int
    failures: list[KnownFailure]


class Baseline:
    """A baseline file, which marks results as known failures or is updated from them."""

    def __init__(self, path: Path, *, may_be_new: bool) -> None:
        self._path = path
        failures = [] if may_be_new and not path.exists() else _read(path)
        self._known = {
            (each.scenario, each.server, each.transport, each.request): each for each in failures
        }

    def apply(self, results: Sequence[Result]) -> None:
        for result in results:
            if (known := self._known.get(self._key(result))) is None:
                continue
            new = [each for each in result.failing if each.identity not in known.findings]
            if result.passes is not False:
                result.baseline = None if _still_applies(known, result) else "stale"
            elif known.verdict != result.verdict:
                result.reason += f"; the baseline has it as {known.verdict}"
            elif new:
                result.reason = f"{new[0].title}; the baseline lacks this finding"
            else:
                result.baseline, result.passes = "known", True

    def update(self, results: Sequence[Result]) -> None:
        """Keeps the entries of runs that were not made, since shards may share the file."""
        for result in results:
            scenario, server, transport, request = key = self._key(result)
            former = self._known.pop(key, None)
            if result.passes is False:
                note = former.note if former else ""
                found = [e.identity for e in result.named_findings if e.is_bug or not e.is_warning]
                unjudged = set(result.unjudged).intersection(former.findings if former else ())
                findings = sorted(unjudged.union(found))
                self._known[key] = KnownFailure(
                    scenario, transport, result.verdict, request, note, findings, server
                )
            elif former and _still_applies(former, result):
                self._known[key] = former
        content = _File(FORMAT_VERSION, [self._known[key] for key in sorted(self._known)])
        write_whole(self._path, msgspec.json.format(msgspec.json.encode(content)) + b"\n")

    def _key(self, result: Result) -> tuple[str, str, Transport, str]:
        trial = result.trial
        return trial.name, trial.server, trial.transport, trial.step.name if trial.step else ""


def _still_applies(known: KnownFailure, result: Result) -> bool:
    """For a run that was untested, or that passes only because it was judged less strictly."""
    possible = {*result.unjudged, *(each.identity for each in result.named_findings)}
    return result.passes is None or result.is_excused or not possible.isdisjoint(known.findings)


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
