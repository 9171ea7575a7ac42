"""Replaces cassettes at the end of a run, since several tests may share one."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from mcp_replay.errors import McpReplayError
from mcp_replay.pipeline.pending import PendingRecording, replace_with
from mcp_replay.utils import logs


class Replacement(NamedTuple):
    cassette: str
    test: str
    recording: str  # Empty if the test failed.


def replace_cassettes(noted: Iterable[Iterable[str]]) -> bool:
    """False if one could not be written."""
    by_cassette: dict[str, list[Replacement]] = {}
    for each in sorted(Replacement(*fields) for fields in noted):
        by_cassette.setdefault(each.cassette, []).append(each)
    is_fine = True
    for cassette, own in by_cassette.items():
        takes = [
            PendingRecording(Path(cassette), Path(each.recording)) for each in own if each.recording
        ]
        try:
            if len(takes) == len(own):
                replace_with(takes)
                continue
            for take in takes:
                take.set_aside("another test that records it failed")
        except McpReplayError as error:
            logs.error(str(error))
            is_fine = False
    return is_fine
