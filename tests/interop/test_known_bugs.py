"""A sample of `make known-bugs`, with one report for each finding."""

import pytest

from tests.interop.known_bugs import BUGS, failure


@pytest.mark.timeout(600)  # It installs the releases.
@pytest.mark.parametrize(
    ("report", "finding"),
    [
        ("python-sdk 1577", "`waited`"),
        ("python-sdk 2110", "`gave-up`"),
        ("typescript-sdk 1184", "`wrong-output`"),
        ("typescript-sdk 2668", "`protocol`"),
    ],
)
def test_only_the_buggy_release_fails(report, finding):
    assert [failure(BUGS[report], side) for side in ("buggy", "fixed")] == [finding, ""]
