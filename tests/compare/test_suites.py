"""`diff` on trees of cassettes, and with a git revision."""

import json
import shutil
import subprocess

import pytest

from tests.support.processes import run_cli
from tests.support.written import release, text, tool, write

KEY = "Zq8x7Kd2Lm9Pw4Rt6Yb3Vn5Hs1Jf0Gc"


def suite(folder, *required, **answers):
    for name in ("a", "b", "c"):
        own = release(tools=[tool("find", *required)], **{name: text(answers.get(name, "same"))})
        path = f"test_{name}/shop.jsonl" if name == "c" else f"test_{name}.jsonl"
        write(folder / "test_shop" / path, own, position=int(name == "c"))
    return folder


def git(folder, *words):
    person = "-c", "user.name=Ada", "-c", "user.email=ada@localhost", "-c", "commit.gpgsign=false"
    subprocess.run(["git", *person, *words], cwd=folder, check=True, capture_output=True)


@pytest.fixture
def repository(tmp_path):
    suite(tmp_path / "cassettes")
    (tmp_path / "cassettes/test_shop/data.jsonl").write_text('{"tea": 1}\n')
    for words in (["init"], ["add", "."], ["commit", "-m", "Record"]):
        git(tmp_path, *words)
    return tmp_path


def changes(*arguments, cwd):
    done = run_cli("diff", *arguments, "-f", "json", cwd=cwd)
    found = json.loads(done.stdout)["changes"]
    assert done.returncode == bool(found)
    return [
        (each["kind"], *(n.rpartition("test_")[2] for n in each["cassettes"])) for each in found
    ]


def test_a_change_that_cassettes_share_is_reported_once(tmp_path):
    suite(tmp_path / "old"), suite(tmp_path / "new", "q", b="other")
    everywhere = "breaking", "a.jsonl", "b.jsonl", "c/shop.jsonl"
    assert changes("old", "new", cwd=tmp_path) == [everywhere, ("changed", "b.jsonl")]
    done = run_cli("diff", "old", "new", "--report-markdown", "report.md", cwd=tmp_path)
    markdown = (tmp_path / "report.md").read_text()
    assert markdown.startswith(
        "## mcp-replay diff: differences\n\n1 breaking, 1 changed, in 3 of 3"
    )
    for each in (done.stdout.decode(), markdown):
        assert (each.count("is now required"), each.count("(in 3 cassettes")) == (1, 1)


def test_git_finds_added_deleted_and_renamed_cassettes(repository):
    assert changes("--git", "HEAD", "cassettes", cwd=repository) == []
    module = repository / "cassettes/test_shop"
    suite(repository / "cassettes", a="other")
    (module / "test_a.jsonl").rename(module / "test_z.jsonl")
    shutil.rmtree(module / "test_c")
    write(module / "test_n.jsonl", release(n=text("new")))
    expected = [("removed", "c/shop.jsonl"), ("added", "n.jsonl")]
    expected += [("renamed", "z.jsonl"), ("changed", "z.jsonl")]
    assert (
        changes("--git", "HEAD", "cassettes", module / "test_n.jsonl", cwd=repository) == expected
    )
    assert changes("--git", "HEAD", ".", "--breaking", cwd=repository) == []
    assert changes("--git", "HEAD", "test_c", "test_b.jsonl", cwd=module) == expected[:1]


def test_git_reads_through_links_and_filters(repository):
    """Git LFS and git-crypt are such filters."""
    for name in ("clean", "smudge"):
        git(repository, "config", f"filter.turn.{name}", "tr a-z n-za-m")
    (repository / ".gitattributes").write_text("test_a.jsonl filter=turn")
    (repository / "cassettes/test_shop/test_l.jsonl").symlink_to("test_b.jsonl")
    for words in (["add", "."], ["add", "--renormalize", "."], ["commit", "-m", "Turn"]):
        git(repository, *words)
    suite(repository / "cassettes", a="other", b="other")
    found = changes("--git", "HEAD", "cassettes", cwd=repository)
    assert found == [("changed", "a.jsonl"), ("changed", "b.jsonl", "l.jsonl")]


def test_a_server_that_leaves_its_folder_is_breaking(repository):
    folder = repository / "cassettes/test_shop/test_c"
    (folder / "shop.jsonl").rename(folder / "store.jsonl")
    found = changes("--git", "HEAD", "cassettes", "--breaking", cwd=repository)
    assert found == [("breaking", "c/shop.jsonl")]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--git", "nowhere", "cassettes"], "git knows no such revision"),
        (["--git", "--output=x", "cassettes"], "git knows no such revision"),
        (["--git", "", "cassettes"], "git knows no such revision"),
        (["--git", "HEAD", "casettes"], "no cassette is there, either now or at HEAD"),
        (["--git", "HEAD", "cassettes/test_shop/data.jsonl"], "not an mcp-replay cassette"),
        (["cassettes"] * 3, "--git REV PATH"),
    ],
)
def test_a_mistake_is_no_pass(repository, arguments, message):
    done = run_cli("diff", *arguments, cwd=repository)
    assert (done.returncode, message in done.stderr) == (2, True), done.stderr


def test_breaking_needs_a_list_of_tools(tmp_path):
    write(tmp_path / "module/test.jsonl", {"find": text("tea")})
    done = run_cli("diff", tmp_path, tmp_path, "--breaking")
    assert (done.returncode, "nothing to compare" in done.stderr) == (2, True)


def test_a_secret_that_another_cassette_names_is_not_shown(tmp_path):
    suite(tmp_path / "old"), suite(tmp_path / "new", a=f"{'tea ' * 50}\n{KEY}")
    write(tmp_path / "new/z/test.jsonl", release(login={"structuredContent": {"api_key": KEY}}))
    printed = run_cli("diff", "old", "new", cwd=tmp_path).stdout.decode()
    assert ("+ <redacted:" in printed, KEY[:8] in printed) == (True, False)
