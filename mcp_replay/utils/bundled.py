"""Files that ship with the package and can be given by bare name."""

from collections.abc import Iterable
from pathlib import Path

from mcp_replay.errors import CassetteError, UsageError
from mcp_replay.utils.spelling import find_word, suggestion

_PACKAGE = Path(__file__).parents[1]
# Stands for a server that has nothing but its written answers.
EMPTY_SERVER = _PACKAGE / "answers/empty_server.jsonl"


def bundled_cassettes() -> dict[str, Path]:
    return {file.stem: file for file in _folder("cassettes").glob("*.jsonl")}


def find_cassette(name: str) -> Path:
    """A file of that name wins over a bundled cassette."""
    path = Path(name).expanduser()
    if path.exists() and not path.is_dir():
        return path
    bundled = bundled_cassettes()
    if name in bundled:
        return bundled[name]
    if path.is_dir():
        raise CassetteError(f"{name}: is a folder, not a cassette. Name one of the files in it")
    raise CassetteError(
        f"{name}: no such cassette. Make one with 'mcp-replay record', "
        f"or use a bundled one: {', '.join(sorted(bundled))}"
    )


def is_bundled(name: str) -> bool:
    return not Path(name).expanduser().is_file() and name in bundled_cassettes()


def refuse_bundled(name: str) -> None:
    if is_bundled(name):
        raise UsageError(f"{name} is bundled, and never written to")


def ready_scenarios() -> dict[str, Path]:
    return {file.stem: file for file in sorted(_folder("faults").glob("*.yaml"))}


def find_scenario(name: str) -> Path:
    """A file of that name wins over a ready scenario."""
    path, ready = Path(name).expanduser(), ready_scenarios()
    if path.exists() and not path.is_dir():
        return path
    if found := find_word(name, ready):
        return ready[found]
    if path.is_dir():
        raise UsageError(f"{name}: is a folder, not a scenario")
    if "," in name:
        raise UsageError(f"{name}: no such file. For several scenarios, repeat --faults")
    if path.suffix or len(path.parts) > 1:
        raise UsageError(f"{name}: no such file")
    raise UsageError(f"{name}: no such file or ready scenario. {fault_hint(name, ready)}")


def fault_hint(given: str, known: Iterable[str]) -> str:
    if find_word(given, ("timeout", "slow", "latency")):
        return "'hang' never answers, and 'delay' answers late"
    return f"{suggestion(given, known)} 'mcp-replay faults list' has them all"


def _folder(name: str) -> Path:
    # A wheel holds these folders inside the package; a checkout holds them beside it.
    return _PACKAGE / "data" / name if (_PACKAGE / "data").is_dir() else _PACKAGE.parent / name
