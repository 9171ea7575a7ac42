"""The secrets of a run, as its parent knows them. They are only ever in memory."""

from collections.abc import Sequence

from mcp_replay.journal import Event
from mcp_replay.pipeline.config import PipelineConfig
from mcp_replay.pipeline.late_events import clean_events
from mcp_replay.runs.server_link import ProcessReport, Secrets


class RunSecrets:
    """Those of the settings, and those that the server process has reported."""

    def __init__(self, config: PipelineConfig) -> None:
        self.redactor = config.redactor()
        # The other captured servers of a test cannot know those in this one's settings.
        self._from_start = (
            0 if config.is_captured else len(self.redactor.placeholders.secrets.listed)
        )
        self._cleaned_events = self._cleaned_with = 0

    def learned(self) -> Secrets:
        return self.redactor.placeholders.secrets.listed[self._from_start :]

    def add(self, secrets: Secrets) -> None:
        for secret, name in secrets:
            self.redactor.placeholders.watch(secret, name, is_password=True)

    def note(self, report: ProcessReport) -> None:
        self.add(report.secrets)
        for secret, placeholder in report.placeholders:
            self.redactor.placeholders.adopt(secret, placeholder)

    def clean_events(self, events: Sequence[Event]) -> None:
        """`events` is the same list each time, and may have grown."""
        known = len(self.redactor.placeholders.secrets.listed)
        start = self._cleaned_events if known == self._cleaned_with else 0
        self._cleaned_events, self._cleaned_with = len(events), known
        clean_events(events[start:], self.redactor)
