"""Over the whole catalogue, each flaw fails the scenarios that it should, and no other."""

import pytest

from tests.support.chaos import FLAWS, chaos, failures, flawed


@pytest.mark.parametrize("flaw", FLAWS)
def test_a_flaw_is_found_where_it_matters(flaw):
    way, verdict, scenarios = FLAWS[flaw]
    results = chaos("--jobs", 8, "--continues", client=flawed(flaw, way))
    others = {"endless_pages": "hung"} if flaw == "follows_cursors" else {}
    assert failures(results) == dict.fromkeys(scenarios.split(), verdict) | others


@pytest.mark.parametrize("way", ["{command}", "{url}"])
def test_a_careful_client_passes_everything(way):
    results = chaos("--jobs", 8, "--continues", client=flawed("none", way))
    assert not failures(results)
    assert sum(each["pass"] is True for each in results) > 35
