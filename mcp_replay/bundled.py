"""Files that ship with the package and can be given by bare name."""

from pathlib import Path

from mcp_replay.errors import CassetteError

_PACKAGE = Path(__file__).parent


def find_cassette(name: str) -> Path:
    """A file of that name wins over a bundled cassette."""
    path = Path(name).expanduser()
    if path.exists() and not path.is_dir():
        return path
    bundled = {file.stem: file for file in _folder("cassettes").glob("*.jsonl")}
    if name in bundled:
        return bundled[name]
    problem = "is a folder, not a cassette" if path.is_dir() else "no such cassette"
    raise CassetteError(
        f"{name}: {problem}. Make one with 'mcp-replay record', "
        f"or use a bundled one: {', '.join(sorted(bundled))}"
    )


def _folder(name: str) -> Path:
    # A wheel holds these folders inside the package; a checkout holds them beside it.
    return _PACKAGE / name if (_PACKAGE / name).is_dir() else _PACKAGE.parent / name
