import json
import os

import pytest

from mcp_replay.protocol.http import encode_mirrored
from mcp_replay.protocol.message import Message
from mcp_replay.redaction.redactor import Redactor
from tests.support.http import post, scripted_server
from tests.support.messages import STATELESS, call, lines_of, request, result
from tests.support.processes import PUPPET, listen, stdio

# Joined here, so that secret scanners leave this file alone.
FILLER = "a1B2c3D4e5" * 4
SHAPES = [
    *(prefix + FILLER for prefix in ("ghp_", "github_pat_", "glpat-", "sk-", "sk_live_", "xoxb-")),
    "AKIA" + "A1B2C3D4E5F6G7H8",
    f"eyJ{FILLER}.{FILLER}.{FILLER}",
    f"-----BEGIN RSA {'PRIVATE'} KEY-----\n{FILLER}\n-----END RSA PRIVATE KEY-----",
]


def cleaned(content):
    return json.loads(Redactor().message(Message(json.dumps(result(content)).encode())).raw)[
        "result"
    ]


@pytest.mark.parametrize("secret", SHAPES, ids=lambda secret: secret[:8])
def test_known_shapes_go_from_free_text(secret):
    before, placeholder, after = cleaned(f"use {secret} now").split(" ")
    assert (before, placeholder[:10], after) == ("use", "<redacted:", "now")


@pytest.mark.parametrize("secret", [*SHAPES, "db://ada:p4ss@h"], ids=lambda secret: secret[:8])
def test_a_secret_is_found_wherever_it_stands(secret):
    """The search for clues goes by vectors of bytes, and by slices of 256 KiB."""
    for offset in (*range(70), *range(2**18 - 3, 2**18 + 1)):
        assert "<redacted:" in Redactor().text(" " * offset + secret), offset


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("postgres://ada:p4ss@db/x", "postgres://ada:<redacted:password>@db/x"),
        ("DB_PASS=s3cr3t SORT_KEY=id", "DB_PASS=<redacted:DB_PASS> SORT_KEY=id"),
        ("curl --token tok98765432 x", "curl --token <redacted:flag> x"),
        ("https://h/x?api_key=abc&q=1", "https://h/x?api_key=<redacted:api_key>&q=1"),
        ("DB_PASSWORD=swordfish\nX=1", "DB_PASSWORD=<redacted:DB_PASSWORD>\nX=1"),
        ('{"clientSecret": "a b"}', '{"clientSecret": "<redacted:clientSecret>"}'),
        ("Authorization: Bearer abcdefgh1234", "Authorization: Bearer <redacted:authorization>"),
    ],
)
def test_named_secrets_go_from_free_text(text, expected):
    assert cleaned(text) == expected


@pytest.mark.parametrize(
    ("name", "secret"), [("password", '"hunter2"'), ("password", "1234"), ("a", f'"{SHAPES[0]}"')]
)
def test_a_secret_cannot_hide_under_a_repeated_name(name, secret):
    raw = f'{{"jsonrpc":"2.0","id":1,"result":{{"{name}":{secret},"{name}":""}}}}'
    assert json.loads(kept := Redactor().message(Message(raw.encode())).raw) == json.loads(raw)
    assert secret.encode() not in kept


def test_a_message_that_only_looks_suspect_keeps_its_bytes():
    message = Message(rb'{"jsonrpc": "2.0", "id": 1, "result": {"key": "\u0022 \" \\", "n": 1.0}}')
    assert Redactor().message(message) is message


@pytest.mark.parametrize(
    "content",
    [
        {"maxTokens": 5, "progressToken": "abc123456", "nextPageToken": "abc123456"},
        {"requestState": SHAPES[7], "nextCursor": SHAPES[7]},
        {"inputSchema": {"properties": {"password": {"type": "string"}}}},
        {"type": "image", "mimeType": "image/png", "data": f"x/{SHAPES[6]}/x"},
        {"key": "colour", "has_password": True, "password": None},
        "Your password: keep it safe. def f(token: str): risk-assessment-for-the-whole-team",
    ],
)
def test_protocol_fields_schemas_and_prose_stay(content):
    assert cleaned(content) == content


def test_the_same_secret_gets_the_same_placeholder_wherever_it_stands():
    content = [
        "echo: first-1234",
        *({"password": each} for each in ("first-1234", 1234, "first-1234")),
    ]
    assert cleaned(content) == [
        "echo: <redacted:password>",
        {"password": "<redacted:password>"},
        {"password": "<redacted:password-2>"},
        {"password": "<redacted:password>"},
    ]


@pytest.mark.parametrize(
    "raw",
    [
        b'{"jsonrpc":"2.0","id":1,"result":{"\\u0070assword":"hunter2!"}}',
        b'{"jsonrpc":"2.0","id":1,"result":{"password":"hunter2!","n":NaN}}',
        b'[{"jsonrpc":"2.0","id":1,"result":{"password":"hunter2!"}}]',
        b"\xff connecting with PASSWORD=hunter2!",
    ],
)
def test_odd_messages_hide_no_secret(raw):
    assert b"hunter2" not in Redactor().message(Message(raw)).raw


def test_the_client_gets_the_real_bytes_and_the_cassette_none(cassette):
    secrets = {
        "password": "hunter2!",
        "a": "from-env-77",
        "b": "named",
        "c": "ACME-123",
        "d": "arg-5678",
    }
    environment = os.environ | {"SOME_TOKEN": "from-env-77", "PLAIN": "named"}
    options = "--redact", r"ACME-\d+", "--redact-env", "PLAIN", "--", *PUPPET, "--token", "arg-5678"
    with stdio("record", cassette, *options, env=environment) as client:
        assert client.ask(call("a", secrets))["result"]["params"]["arguments"] == secrets
    assert not [each for each in secrets.values() if each in cassette.read_text() + client.stderr]
    with stdio("serve", cassette) as client:
        assert (
            client.ask(call("a", secrets))["result"]["params"]["arguments"]["b"]
            == "<redacted:PLAIN>"
        )


def test_http_credentials_reach_the_server_and_not_the_cassette(cassette):
    def script(http):
        headers = {"set-cookie": "sid=cookie-secret-1", "mcp-session-id": "session-secret-1"}
        http.reply(200, result({"echo": http.headers["authorization"]}), headers)

    password = "pä55-secret-1"
    headers = {"authorization": "Bearer client-secret-1", "mcp-param-pw": encode_mirrored(password)}
    login = call("login", {"password": password}, **STATELESS)
    with scripted_server(script) as server:
        naming = "--url", f"{server.url}?key=url-secret-1", "--header", "X-Custom: header-secret-1"
        with listen("record", cassette, *naming) as recorder:
            assert "client-secret-1" in str(post(recorder.url, login, headers).receive())
    assert server.seen[0].headers["x-custom"] == "header-secret-1"
    assert server.seen[0].path == "/mcp?key=url-secret-1"
    assert "secret-1" not in cassette.read_text() + recorder.stderr
    assert lines_of(cassette)[2]["http"]["headers"]["mcp-param-pw"] == "<redacted:password>"


def test_warnings_say_what_redaction_changes(cassette):
    schema = {"type": "object", "properties": {"token": {"type": "integer"}}}
    listing = {"tools": [{"name": "pin", "inputSchema": {}, "outputSchema": schema}]}
    with stdio("record", cassette, "--", *PUPPET) as client:
        client.ask(call("login", {"password": "a"}))
        client.ask(call("login", {"password": "a"}))
        assert not client.stderr
        client.ask(call("login", {"password": "b"}))
        client.ask(call("pin", {}, ["result", {"structuredContent": {"token": 1234}}]))
        client.ask(request("tools/list", {}, ["result", listing]))
    assert "redaction makes two tools/call login requests equal" in client.stderr
    assert "breaks the output schema of the tool pin at structuredContent/token" in client.stderr
