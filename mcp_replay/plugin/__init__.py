"""The pytest plugin."""

from collections import Counter

import pytest

# For a collector, how many of its children have each name, if case is ignored.
SPELLINGS = pytest.StashKey[Counter[str]]()
