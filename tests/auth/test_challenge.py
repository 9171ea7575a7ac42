import asyncio

from mcp_replay.auth.challenge import challenge_of
from mcp_replay.auth.web import fetch
from tests.support.http import scripted_server


def test_the_bearer_challenge_may_be_in_a_later_header_line():
    lines = {"WWW-Authenticate": 'Basic realm="a"', "www-authenticate": 'Bearer scope="read"'}
    with scripted_server(lambda http: http.reply(401, b"", lines)) as server:
        fetched = asyncio.run(fetch("GET", server.url))
    assert challenge_of(fetched).scopes == ("read",)
