import pytest

from mcp_replay.cassette.format import ServerDescription
from mcp_replay.cassette.servers import similarity


def server(text):
    is_url = text.startswith("http")
    return (
        ServerDescription("http", url=text) if is_url else ServerDescription("stdio", text.split())
    )


@pytest.mark.parametrize(
    ("recorded", "live", "is_same"),
    [
        ("/home/a/.venv/bin/python /home/a/app.py", "/usr/bin/python3.12 /ci/app.py", True),
        ("python app.py", r"C:\env\python.exe src\app.py", True),
        ("npx files <var:ROOT>", "npx.cmd files /tmp/x", True),
        ("app --token <redacted:token>", "app --token dummy", True),
        ("http://127.0.0.1:4001/mcp", "http://localhost:4002/mcp", True),
        ("app --port 4001 /tmp/tmpab12_xyz", "app --port 4002 /tmp/tmpq0w9e8r7", True),
        ("node src/index.js", "node ../dist/index.js", True),
        ("python weather/server.py", "python notes/server.py", False),
        ("node weather/dist/index.js", "node notes/dist/index.js", False),
        ("npx @acme/mcp@latest", "npx @other/mcp@latest", False),
        ("docker run ghcr.io/acme/mcp", "docker run ghcr.io/other/mcp", False),
        ("app --repo=alice/app", "app --repo=bob/app", False),
        ("app staging/app.db", "app prod/app.db", False),
        ("app --db=/tmp/run1/app.db", "app --db=/tmp/run2/app.db", True),
        (".venv/bin/python app.py", "env/bin/python app.py", True),
        ("python app.py", "python other.py", False),
        ("npx server-git", "npx server-files", False),
        ("app postgres://staging.test/db", "app postgres://prod.test/db", False),
        ("app postgres://a@localhost:4001/db", "app postgres://a@localhost:4002/db", True),
        ("app --db one", "app --db two", False),
        ("app", "app --read-only", False),
        ("http://127.0.0.1:4001/a/mcp", "http://127.0.0.1:4001/b/mcp", False),
        ("https://a.example/mcp", "https://b.example/mcp", False),
        ("https://a.example/mcp", "app", False),
    ],
)
def test_a_server_is_the_same_on_another_machine(recorded, live, is_same):
    assert (similarity(server(recorded), server(live)) is not None) is is_same


def test_of_two_with_one_name_the_folder_tells():
    live = server("python /ci/git/server.py")
    own, other = (server(f"python /home/{name}/server.py") for name in ("git", "files"))
    assert similarity(own, live) > similarity(other, live)


def test_another_checkout_is_the_same_server_and_another_script_is_not(tmp_path, monkeypatch):
    for name in ("old", "new"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "server.py").write_text(name)
    old, new = (server(f"python {tmp_path / name / 'server.py'}") for name in ("old", "new"))
    assert similarity(old, new) is None
    monkeypatch.chdir(tmp_path / "new")
    assert similarity(old, new) is not None
