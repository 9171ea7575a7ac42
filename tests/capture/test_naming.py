import shlex

import pytest

from mcp_replay.cassette.format import ServerDescription
from mcp_replay.cassette.stems import stem_of


@pytest.mark.parametrize(
    ("stem", "commands"),
    [
        ("math_server", ["/a/.venv/bin/python3.12 /a/math_server.py", "py -u math_server.py -v"]),
        ("math_server", ["'C:\\Python\\python.exe' 'C:\\a\\math_server.py' --port 81"]),
        ("tests-mcp_server", ["python -m tests.mcp_server"]),
        ("server-memory", ["npx -y @modelcontextprotocol/server-memory@latest"]),
        ("mcp-server-git", ["uvx mcp-server-git==1.2 --repository /tmp/x", "/bin/mcp-server-git"]),
        ("app", ["uv --directory /home/ada/shop run --with fastmcp app.py", "node dist/app.js"]),
        ("github", ["docker run -i --rm -e TOKEN -v /a:/b ghcr.io/mcp/github:1.0"]),
        ("shop", ["env TOKEN=<redacted:TOKEN> <var:rootdir>/bin/shop"]),
        (
            "server",
            ["python -c 'import a; a.run()'", "python /tmp/tmpab12_cd3.py", "python con.py"],
        ),
        ("server", ["python <var:temp1>"]),
    ],
)
def test_a_command_gives_the_same_name_on_any_machine(stem, commands):
    assert {stem_of(ServerDescription("stdio", shlex.split(each))) for each in commands} == {stem}


@pytest.mark.parametrize(
    ("url", "stem"),
    [
        ("http://127.0.0.1:50123/mcp", "localhost"),
        ("http://[::1]:8000/sse", "localhost"),
        ("https://ada:<redacted:password>@mcp.example.com/s/a1b2/mcp?key=1", "mcp-example-com"),
    ],
)
def test_a_url_gives_the_name_of_its_host(url, stem):
    assert stem_of(ServerDescription("http", url=url)) == stem
