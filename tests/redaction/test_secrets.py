"""Redaction in both directions: what must go, and what must stay."""

import base64
import json
import random
import string

import pytest

from mcp_replay.protocol.message import Message
from mcp_replay.redaction.redactor import Redactor
from tests.support.messages import call, result

_random = random.Random(14)


def made_up(length, alphabet=string.ascii_letters + string.digits):
    return "".join(_random.choices(alphabet, k=length))


WORD, RANDOM = "Wint3r-Harb0ur", made_up(32)
GITHUB = "ghp_" + made_up(36)
KEY_LINES = [base64.b64encode(_random.randbytes(48)).decode() for _ in range(4)]
PRIVATE = "PRIVATE" + " KEY"
VENDORS = [
    GITHUB,
    "npm_" + made_up(36),
    "AIza" + made_up(35),
    f"SG.{made_up(22)}.{made_up(43)}",
    "dop_v1_" + made_up(64, "0123456789abcdef"),
    "shpat_" + made_up(32, "0123456789abcdef"),
    "lin_api_" + made_up(40),
]


def key_block(kind, end=""):
    lines = f"-----BEGIN {kind} {PRIVATE}{end}-----", *KEY_LINES
    return "\n".join((*lines, f"-----END {kind} {PRIVATE}{end}-----"))


def as_text(text):
    return result({"content": [{"type": "text", "text": text}]})


def cleaned(message):
    once = Redactor().message(Message(json.dumps(message).encode()))
    assert Redactor().message(once) is once, "`scrub --check` would find more"
    return json.loads(once.raw)


def text_of(text):
    return cleaned(as_text(text))["result"]["content"][0]["text"]


@pytest.mark.parametrize(
    ("template", "secret"),
    [
        ('{{"log": "done\\n{}\\n"}}', GITHUB),
        ("\x1b[32m{}\x1b[0m", GITHUB),
        ("\x1b[1mpassword\x1b[0m: \x1b[33m{}\x1b[0m", WORD),
        ("Server=db;Uid=sa;Pwd={};Encrypt=yes", WORD),
        ("Cookie: theme=dark; sid={}", RANDOM),
        ("Set-Cookie: session={}; Path=/; HttpOnly", RANDOM),
        ("- name: DB_PASSWORD\n  value: {}\n- name: DB_HOST\n  value: db", WORD),
        ('<add key="SmtpPassword" value="{}" />', WORD),
        ("<password>{}</password>", WORD),
        ("machine api.test login ada password {}\n", WORD),
        ("mysql -u root -p{} shop", WORD),
        ("curl -u ada:{} https://api.test", WORD),
        ("CREATE USER ada WITH PASSWORD '{}';", WORD),
        ("id,user,password\n1,ada,{}\n", WORD),
        ("DB_PASSWORD={}\n", "Atmosphere"),
        ("password: {}\n", "swordfish"),
        ("redis://:{}@cache:6379/0", WORD),
        ('- textbox "Password" [active] [ref=e12]: {}', WORD),
        ("await page.getByLabel('Password').fill('{}');", WORD),
        ('[{{"name": "sessionid", "value": "{}", "domain": "a.test"}}]', RANDOM),
        ("- name: DB_PASSWORD\n-  value: none\n+  value: {}", WORD),
        ('~ password = "none" -> "{}"', WORD),
        ("INSERT INTO users (id, password) VALUES (now(), '{}');", WORD),
        ('const a = process.env.DB_PASSWORD || "{}";', WORD),
        ("**API key**: {}", "9f3b1c7e5a2d48e0b6c1f7a3d9e24b58"),
        ('1) "requirepass"\n2) "{}"', WORD),
        ("password: {}\n", "[Tr0ub4dor3]"),
        ("Uid=sa;Pwd={};Encrypt=yes", "{Tr0u;b4dor3}"),
        ("DB_PASSWORD=[{}]\n", "swordfish"),
        ("postgres://ada:[{}]@db/shop", "swordfish"),
        ("postgres://ada:{}@db:5432/shop", "123/Xk9+ab=="),
        ("mysql+pymysql://ada:{}@db/shop", "p@ss/w0rd/"),
        ("https://ada:{}@files.test/a", "wJalr/K7MDENG/bPx"),
        ("Charge {} today.", "4111111111111111"),
        ("Charge {}.", "5555 5555 5555 4444"),
        ("name,number\nada,{}\n", "3782-822463-10005"),
        ("card_number={}&a=1", "6759649826438453"),
        ("CVV2: {}", "123"),
        ('{{"cardCvc": "{}"}}', "123"),
        ("The security code is {}.", "9871"),
    ],
)
def test_only_the_secret_goes(template, secret):
    before, after = template.format("\0").split("\0")
    for depth in range(3):  # As JSON inside JSON.
        text = text_of(before + secret + after)
        assert text.startswith(before + "<redacted:"), depth
        assert text.partition("<redacted:")[2].partition(">")[2] == after, depth
        before, after = json.dumps(before)[:-1], json.dumps(after)[1:]


@pytest.mark.parametrize("token", VENDORS, ids=lambda token: token[:6])
def test_a_vendors_token_goes_whatever_follows_it(token):
    for end in ("", ".", ",", ")", '"', "\n", " next"):
        text = text_of(f"Made {token}{end}")
        assert text.partition(">")[2] == end
        assert text.startswith("Made <redacted:")


@pytest.mark.parametrize(
    "text",
    [
        key_block("PGP", " BLOCK"),
        key_block("OPENSSH"),
        json.dumps({"pem": key_block("RSA")}),
        "\n".join(f"{n:6}\t{line}" for n, line in enumerate(key_block("EC").splitlines())),
        "\n".join(key_block("RSA").splitlines()[:-1]),
        "\n".join(key_block("RSA").splitlines()[1:]),
    ],
    ids=["pgp", "openssh", "escaped", "numbered", "head", "tail"],
)
def test_a_private_key_goes(text):
    assert not [line for line in KEY_LINES if line in text_of(text)]


def test_a_private_key_goes_when_each_line_is_a_message():
    redactor = Redactor()
    for line in key_block("RSA").splitlines():
        note = {"jsonrpc": "2.0", "method": "notifications/message", "params": {"data": line}}
        raw = redactor.message(Message(json.dumps(note).encode())).raw.decode()
        assert not [each for each in KEY_LINES if each in raw]


@pytest.mark.parametrize(
    "text",
    [
        '{"dependencies": {"jsonwebtoken": "^9.0.2", "js-cookie": "^3.0.5", "secret": "1.x.x"}}',
        "def login(user, password=None):\n    token = self.fetch_token(user)\n    return token\n",
        "interface Options {\n  password: string;\n  apiKey?: ApiKey;\n}\n",
        "password: ${DB_PASSWORD}\ntoken: ${{ secrets.GITHUB_TOKEN }}\n",
        "CREATE TABLE t (key TEXT PRIMARY KEY, token TEXT, password TEXT NOT NULL)",
        "[{'key': 'colour', 'token': 'BTC'}]",
        "commit 9fceb02d0ae598e95dc970b74767f19372d61af8\n\n    Fix the token: it expired early\n",
        '"integrity": "sha512-' + base64.b64encode(_random.randbytes(64)).decode() + '"',
        "var a={email:!0,password:!0,range:!0};function f(e){let{password:t,key:n}=e;return t}",
        "The password is wrong. Pass --token to sign in.",
        "Cookie: theme=dark; lang=en",
        "--- PASS: TestHTTP2 (0.00s)",
        "password: [REDACTED]\nsecret: <your secret>\npostgres://user:[YOUR-PASSWORD]@db/x",
        "http://localhost:8000/@ada https://r.test:443/a/-/a@1.0 git+ssh://git@h.test:a/b.git@v1",
        "postgres://db:5432/shop?user=ada@shop.test",
        "4111111111111112, 1735484032123450, 20261229145352, 0.4111111111111111",
        'order 4111111111111111, {"userId": "4111111111111111"}, /status/4111111111111111',
        '{"scripts": {"reset-password": "node scripts/reset.js"}}',
        '{"password":"<redacted:password>","api_key":"<redacted:api_key>"}',
    ],
)
def test_ordinary_text_stays(text):
    assert text_of(text) == text


@pytest.mark.parametrize(
    "arguments",
    [
        {"token": "BTC"},
        {"key": "WEBAPP-2"},
        {"cookie": "chocolate chip"},
        {"pageToken": RANDOM},
        {"idempotency_key": RANDOM},
        {"password_file": "/run/secrets/db"},
        {"PasswordLastUsed": "2024-05-01T10:00:00+00:00", "token": "2025-01-01T00:00:00Z"},
        {"errors": {"password": ["must contain a digit"]}},
        {"secrets": ["DB_URL"]},
        {"order_id": "4111111111111111", "ids": ["4111111111111111"], "n": 4111111111111111},
        {"cvv": "required", "card": {"title": "Plan", "position": 123}, "password": "[hidden]"},
    ],
)
def test_a_harmless_value_stays_under_a_doubtful_name(arguments):
    assert cleaned(call("ask", arguments)) == call("ask", arguments)


@pytest.mark.parametrize(
    "arguments",
    [
        {"password": "tea"},
        {"token": RANDOM},
        {"env": [{"name": "DB_PASSWORD", "value": WORD}]},
        {"args": ["--password", WORD]},
        # The protocol uses these names too, but not here.
        {"cursor": GITHUB},
        {"capabilities": {"password": WORD}},
        {"blob": f"password={WORD}"},
    ],
)
def test_a_secret_goes_from_a_tools_own_fields(arguments):
    text = json.dumps(cleaned(call("ask", arguments)))
    assert not [each for each in ("tea", RANDOM, WORD, GITHUB) if each in text]


@pytest.mark.parametrize(
    ("arguments", "secret"),
    [
        ({"cvv": 314}, "314"),
        ({"securityCode": "3141"}, "3141"),
        ({"card": {"number": 4242424242424242}}, "4242"),
        ({"note": "4242424242424242"}, "4242"),
        ({"password": "[swordfish]"}, "swordfish"),
        ({"password": "<hunter2>"}, "hunter2"),
    ],
)
def test_cards_and_passwords_in_brackets_go_from_fields(arguments, secret):
    assert secret not in json.dumps(cleaned(call("pay", arguments)))


def test_a_schema_loses_only_a_secret_default():
    def listing(default):
        properties = {"password": {"type": "string", "title": "Password", "default": default}}
        return result({"tools": [{"name": "a", "inputSchema": {"properties": properties}}]})

    assert cleaned(listing(WORD)) == listing("<redacted:password>")


def test_a_secret_column_of_a_query_goes():
    table = {"columns": ["id", "password"], "rows": [[1, WORD]]}
    assert cleaned(result(table))["result"]["rows"] == [[1, "<redacted:password>"]]
