"""A sample of `make known-bugs`, with one report for each finding."""

import pytest

from tests.interop.known_bugs import BUGS, outcome


@pytest.mark.timeout(600)  # It installs the releases.
@pytest.mark.parametrize(
    ("report", "finding"),
    [
        ("python-sdk 1577", "`waited`"),
        ("python-sdk 2110", "`gave-up`"),
        ("typescript-sdk 1184", "`wrong-output`"),
        ("typescript-sdk 2668", "`protocol`"),
        ("pydantic/pydantic-ai 2742", "`lost-result`"),
    ],
)
def test_only_the_buggy_release_fails(report, finding):
    bug = BUGS[report]
    outcomes = [outcome(each.report([bug.scenario]), bug.scenario) for each in bug.clients()]
    assert outcomes == [finding, "passes"]
