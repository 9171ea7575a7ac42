"""`--random` finds a bug that no single fault shows, and shrinks it."""

import shlex

import pytest
import yaml

from tests.support.chaos import chaos, chaos_report, failures, faults, flawed
from tests.support.processes import run_cli

KINDS = faults("crash", "rpc_error", "crlf", "bom")


@pytest.mark.slow
def test_a_bug_that_needs_two_faults_in_a_row(tmp_path):
    client = flawed("unguarded_retry")
    assert not failures(chaos("--sweep", *KINDS, client=client))

    results = chaos("--random", 12, "--seed", 1, *KINDS, client=client, cwd=tmp_path)
    first = next(each for each in results if each["pass"] is False)
    [saved] = (tmp_path / "chaos-failures").iterdir()
    assert (first["verdict"], tmp_path / first["scenario_file"]) == ("crashed", saved)
    assert [
        (each["kind"], each["when"]) for each in yaml.safe_load(saved.read_text())["faults"]
    ] == [
        ("crash", {"method": ["initialize"], "nth": 1}),
        ("crash", {"method": ["initialize"], "nth": 2}),
    ]
    assert run_cli(*shlex.split(first["reproduce"])[1:], cwd=tmp_path).returncode == 1
    assert not failures(chaos(*faults(saved)))


@pytest.mark.slow
def test_a_seed_gives_the_same_sequences_also_in_shards(tmp_path):
    def sequences(*options):
        report = chaos_report("--random", 4, *KINDS, *options, cwd=tmp_path)
        assert report["pass"]
        return report["seed"], [(each["scenario"], each["faults"]) for each in report["results"]]

    seed, drawn = sequences()
    assert all(2 <= len(each) <= 5 for _, each in drawn)
    assert sequences("--seed", seed, "--shard", "2/2") == (seed, drawn[1::2])
    assert [each for _, each in sequences("--seed", seed + 1)[1]] != [each for _, each in drawn]
    assert not [*tmp_path.iterdir()]


@pytest.mark.slow
def test_a_saved_sequence_fails_without_the_options(tmp_path):
    options = "--random", 4, "--seed", 1, "--continues", "--output", tmp_path
    chaos(*faults("tool_error"), *options, client=flawed("stops"))
    [saved] = tmp_path.glob("*.yaml")
    assert "shrunk from" in (saved.with_suffix("") / "report.txt").read_text()
    [result] = chaos(*faults(saved), client=flawed("stops"))
    assert result["reason"].startswith("gave-up: ")
