"""A second redaction pass, for values that were recognised as secrets only after being written."""

from pathlib import Path

from mcp_replay.cassette.editing import edit_lines, edited_lines
from mcp_replay.cassette.format import Line
from mcp_replay.cassette.scrubbing import clean_line
from mcp_replay.errors import CassetteError, McpReplayError
from mcp_replay.redaction.redactor import Redactor


class LateSecrets:
    """Finds and removes the redactor's known secrets in the lines of one take."""

    def __init__(self, path: Path, take: str, redactor: Redactor) -> None:
        self._path = path
        self._take = take
        self._redactor = redactor.for_echoes()

    def finds_secret(self) -> bool:
        """Reads line by line, since it runs after each recording that has met a secret."""
        take = self._take.encode()
        try:
            with self._path.open("rb") as file:
                return any(
                    edited_lines(raw, self._clean) != raw
                    for raw in file
                    if take in raw and self._redactor.is_suspect(raw)
                )
        except OSError as error:
            raise CassetteError(f"{self._path}: cannot be read: {error.strerror}") from None

    def remove_secrets(self) -> None:
        try:
            edit_lines(self._path, self._clean)
        except McpReplayError as error:
            raise CassetteError(
                f"{error}. It holds a secret in lines from before that was known to be one: "
                "remove it with scrub --redact-env"
            ) from None

    def _clean(self, _: int, line: Line) -> None:
        if line.take == self._take:
            clean_line(line, self._redactor)
