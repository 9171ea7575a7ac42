"""Where an answer can come from. Whatever counts, shows or sorts answers reads this table."""

from typing import Literal

import msgspec

AnswerSource = Literal["recorded", "near", "written", "generated", "live", "miss", "fault"]


class SourceTraits(msgspec.Struct, frozen=True, rename="camel"):
    """How the answers of one source are counted and shown."""

    meaning: str  # The workbench shows it on the answer's badge.
    is_exact: bool = False  # It is the server's answer to this very request, so it is not flagged.
    is_made_up: bool = False  # No server gave it, so a call that asks for a task gets one of ours.
    is_counted: bool = True  # It has a place in the last line of a run, in this table's order.
    is_saved: bool = True  # The workbench keeps it when it saves the session as a cassette.


SOURCES: dict[AnswerSource, SourceTraits] = {
    "recorded": SourceTraits("It is the recording of this request.", is_exact=True),
    "near": SourceTraits("It is the recording of a similar request."),
    "written": SourceTraits("It is a written answer.", is_made_up=True),
    "generated": SourceTraits("It was made up.", is_made_up=True, is_saved=False),
    "live": SourceTraits("It came from the live server.", is_exact=True),
    "miss": SourceTraits("", is_made_up=True, is_counted=False, is_saved=False),
    "fault": SourceTraits(
        "A fault gave it, and the server never got the request.", is_counted=False
    ),
}
