import json

import msgspec
import pytest

from mcp_replay.auth.store import covers, grants_for
from mcp_replay.auth.web import trusted
from mcp_replay.errors import SignInNeededError
from tests.support.processes import ROOT

FIXTURE = (ROOT / "tests/fixtures/token-1.json").read_text()
NAME = "0177dc24351a1cb3-3726ce3b04922228.json"


def test_a_token_of_format_1_is_found_and_read_whole(store):
    store.folder.mkdir(parents=True)
    (store.folder / NAME).write_text(FIXTURE)
    (grant,) = grants_for("https://example.com/mcp/?a=b")
    assert msgspec.to_builtins(grant) == json.loads(FIXTURE)
    assert grants_for("https://example.com/other") == []


@pytest.mark.parametrize(
    ("text", "cause"), [(FIXTURE[:90], "damaged"), ('{"mcp_replay_token": 2}', "newer")]
)
def test_a_token_that_cannot_be_read_is_named_and_kept(store, capsys, text, cause):
    store.folder.mkdir(parents=True)
    (store.folder / NAME).write_text(text)
    assert grants_for("https://example.com/mcp") == []
    assert cause in capsys.readouterr().err
    assert (store.folder / NAME).read_text() == text


@pytest.mark.parametrize(
    ("resource", "url", "expected"),
    [
        ("https://A.example", "https://a.example:443/mcp", True),
        ("https://a.example/mcp/", "https://a.example/mcp", True),
        ("https://a.example/mcp", "https://a.example/mcp2", False),
        ("https://a.example/mcp", "https://a.example/mcp/%2e%2e/other", False),
        ("https://a.example/mcp", "https://a.example/", False),
        ("https://a.example", "http://a.example:443", False),
        ("https://a.example", "https://a.example:8443", False),
        ("https://a.example", "https://a.example.org", False),
    ],
)
def test_a_resource_covers_what_lies_below_it(resource, url, expected):
    assert covers(resource, url) is expected


@pytest.mark.parametrize(
    "named",
    ["http://auth.example/token", "http://127.0.0.1/token", "file:///etc", "javascript:a", None],
)
def test_a_remote_server_may_name_only_remote_https(named):
    with pytest.raises(SignInNeededError):
        trusted(named, "endpoint", "https://a.example/mcp")
