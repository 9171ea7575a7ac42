"""The pytest plugin."""

from collections import Counter
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from mcp_replay.plugin.item_runs import ItemRuns

RUNS: "pytest.StashKey[ItemRuns]" = pytest.StashKey()
# What tests collect for the end of the run. Plain lists, since xdist workers must serialise them.
RUN_DATA = pytest.StashKey[dict[str, list[Any]]]()
# For a collector, how many of its children have each name, if case is ignored.
SPELLINGS = pytest.StashKey[Counter[str]]()
