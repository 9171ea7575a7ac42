"""How long redaction takes for the worst inputs that we know, and for a harmless message."""

import json
import random
import string
import time
from functools import partial

from benchmarks.server import result
from mcp_replay.protocol.message import Message
from mcp_replay.redaction.redactor import Redactor, redactor_for

MIB = 2**20
MOST_SECONDS, MOST_GROWTH = 2, 20
REPEATED = (
    *("token", "token=", 'token="', "token: '", 'key=\\"', "password=a1b2c3d4 ", "--token "),
    *("eyJ", "eyJaaaaaa.", "sk-", "ghp_", "AKIA", "Bearer ", "Bearer a", "://a:", "://a:b@"),
    *("-----BEGIN PRIVATE KEY-----", "-----END PRIVATE KEY-----", "<redacted:token", "?key=a&"),
    *("cookie=a=b; ", "<password>", 'secret" {', "mysql -", "echo a -stdin ", "id,password\n"),
    *("\\\\\\n", "\x1b[0mkey", "Zx81kLqP0vN3mYtR7uWcE2aB ", "kind: Secret\ndata:\n", "auth=(a, "),
    *("4111 ", "cvv ", "mysql://a:/@", "https://a:b/@", "password: [a", "pw ", "pw=a;", "pw:a\n"),
)
FOUR_DEEP = "\\" * 16 + "n "
_random = random.Random(0)


def word(length, alphabet=string.ascii_letters + string.digits):
    return "".join(_random.choices(alphabet, k=length))


def text(part, size, first=""):
    """As many parts as take that size in JSON. `part` makes one."""
    count = size // (len(json.dumps(part())) - 2)
    return first + "".join(part() for _ in range(count))


def items(part, size):
    """The password is new, so the whole message is searched for it once more."""
    count = size // (len(json.dumps(part(), separators=(",", ":"))) + 1)
    return ["hunter22", {"password": "hunter22"}, *(part() for _ in range(count))]


def nested(depth):
    return {"a": nested(depth - 1)} if depth else "a"


ONE_BEGINNING = "".join(f"pw='aaaaaaaa1{word(length)}' " for length in range(100))
# For each kind, functions from a size to a tool's result.
KINDS = {
    "Repeated names and clues": [partial(text, partial(str, each)) for each in REPEATED],
    "Long random words and tokens": [
        partial(text, lambda: f"{word(24)} "),
        partial(text, lambda: f"ghp_{word(36)} "),
    ],
    "Key blocks": [partial(text, lambda: f"-----BEGIN PRIVATE KEY-----\n{word(64)}\n")],
    "Digits like those of cards": [
        partial(text, lambda: f"4{word(15, string.digits)} "),
        partial(text, lambda: "4111111111111111 "),
    ],
    "Known secrets that overlap or begin alike": [
        partial(text, lambda: "0", first="password=000000 "),
        partial(text, lambda: "aaaaaaaa", first=ONE_BEGINNING),
    ],
    "Wide and deep JSON": [
        partial(items, lambda: 0),
        partial(items, lambda: "a"),
        partial(items, lambda: {word(3): 0}),
        partial(items, partial(nested, 100)),
    ],
    "JSON with a clue or a random word in each string": [
        partial(items, lambda: "pw"),
        partial(items, lambda: word(24)),
    ],
    "A new secret every 11 to 13 bytes of text": [
        partial(text, lambda: f"pw={word(6)}1 "),
        partial(text, lambda: f"{word(5)}1,{word(5)}1\n", first="pw,password\n"),
    ],
    "A new secret in each JSON value": [
        partial(items, lambda: {"pw": f"{word(6)}1"}),
        partial(items, lambda: f"pw={word(6)}1"),
    ],
    "Names that run into each other's values": [partial(text, lambda: f"key={word(1)}(")],
    "Dense secrets or words, beside an escape four levels deep": [
        partial(text, lambda: f"pw={word(6)}1 ", first=FOUR_DEEP),
        partial(text, lambda: f"{word(24)} ", first=FOUR_DEEP),
    ],
}


def seconds_for_a_mib(content):
    whole = {"jsonrpc": "2.0", "id": 1, "result": {"structuredContent": {"result": content}}}
    message = Message(json.dumps(whole, separators=(",", ":")).encode())
    began = time.process_time()
    Redactor().message(message)
    return (time.process_time() - began) * MIB / len(message.raw)


def microseconds_when_harmless():
    redactor = redactor_for((), (), {"API_KEY": word(32)}, defaults=True)
    message, count = Message(b'{"jsonrpc":"2.0","id":1,"result":%s}' % result(1000)), 20_000
    began = time.process_time()
    for _ in range(count):
        redactor.message(message)
    return (time.process_time() - began) * 1e6 / count


def measure(folder):
    """Prints a table of processor time, and yields whether each row holds."""
    Redactor().text(f"password=a ghp_{word(36)}")  # Loads the rules and the token scanner.
    print("| Redaction of | Found | Bound |\n|---|---|---|")
    print(f"| A harmless message of 1 KB | {microseconds_when_harmless():.0f} µs | |")
    growth = 0
    for kind, inputs in KINDS.items():
        times = [[seconds_for_a_mib(each(size)) for size in (MIB // 8, MIB)] for each in inputs]
        slowest = max(large for _, large in times)
        growth = max(growth, *(8 * large / max(small, 0.05) for small, large in times))
        print(f"| {kind} | {slowest:.1f} s for 1 MiB | {MOST_SECONDS} s |")
        yield slowest < MOST_SECONDS
    print(f"| Any of these at 8 times the size | {growth:.0f} times as long | {MOST_GROWTH} |")
    yield growth <= MOST_GROWTH
