"""Defaults, `--match near`, `--loose` and match functions."""

import pytest

import mcp_replay
from tests.support.messages import MISS, STATELESS, call
from tests.support.processes import StdioClient, run_cli
from tests.support.tools import said, serving, tool, write_cassette

OPTIONS = {"$ref": "#/properties/shape"}
SEARCH = tool(
    "search",
    required=["kept"],
    limit={"type": "integer", "default": 10},
    status={"anyOf": [{"type": "string"}, {"type": "null"}], "default": None},
    kept={"default": 1},
    plain={"type": "string"},
    shape={"properties": {"deep": {"default": False}}},
    rows={"type": "array", "items": OPTIONS},
)


@pytest.mark.parametrize(
    ("recorded", "sent", "is_same"),
    [
        ({}, {"limit": 10, "status": None}, True),
        ({"limit": 10.0}, {}, True),
        ({"limit": 10}, {"status": None}, True),
        ({"rows": [{"a": 1}]}, {"rows": [{"a": 1, "deep": False}]}, True),
        ({}, {"limit": 11}, False),
        ({}, {"limit": "10"}, False),
        ({}, {"plain": None}, False),
        ({}, {"kept": 1}, False),
        ({"shape": {}}, {"shape": {"deep": 0}}, False),
    ],
)
def test_a_default_equals_leaving_it_out(cassette, recorded, sent, is_same):
    with serving(write_cassette(cassette, [SEARCH], ("search", recorded, "found"))) as client:
        assert client.use("search", **sent) == ("found" if is_same else None)
    assert "warning" not in client.stderr


def test_strict_knows_no_defaults(cassette):
    write_cassette(cassette, [SEARCH], ("search", {}, "found"))
    with serving(cassette, "--strict") as client:
        assert "no recording" in client.ask(call("search", {"limit": 10}))["error"]["message"]


def test_the_same_spelling_wins_unless_the_state_has_changed(cassette):
    calls = [("search", {}, "bare"), ("search", {"limit": 10}, "spelled"), ("put", {}, "put")]
    write_cassette(cassette, [SEARCH, tool("put", False)], *calls, ("search", {}, "after"))
    with serving(cassette) as client:
        assert [client.use("search", limit=10), client.use("search")] == ["spelled", "bare"]
        assert [client.use("put"), client.use("search", limit=10)] == ["put", "after"]


def test_a_default_that_has_changed_does_not_count(cassette, tmp_path):
    newer = write_cassette(tmp_path / "new", [tool("search", limit={"default": 20})])
    write_cassette(cassette, [SEARCH], ("search", {}, "ten"))
    cassette.write_text(cassette.read_text() + newer.read_text())
    with serving(cassette) as client:
        assert client.use("search", limit=20) is None


REWORDED = [
    ("how to cancel a reservation", "How do I cancel my reservation?"),
    ("weather in Oslo", "What is the weather in Oslo?"),
    ("python asyncio tutorial", "Python asyncio tutorials"),
    ("refund policy for cancelled flights", "what is the refund policy for a cancelled flight"),
    (
        "flights from London to Paris on 2026-03-01",
        "please find flights from London to Paris on 2026-03-01",
    ),
    ("how to remove a booking", "steps to delete my reservation"),
    ("open bugs in the parser", "Can you show me the open bugs in the parser, please?"),
]
DIFFERENT = [
    ("alcoholic summer drinks", "non-alcoholic summer drinks"),
    ("users who signed in", "users who signed up"),
    ("users who signed in", "users who signed"),
    ("does alice manage bob", "does bob manage alice"),
    ("replace tabs with spaces", "replace spaces with tabs"),
    ("list paid invoices", "list overdue paid invoices"),
    ("clean a cast iron pan", "clean a rusty cast iron pan"),
    ("history of the universe", "history of the university"),
    ("cancelled flights today", "cancel flights today"),
    ("milk chocolate recipes", "chocolate milk recipes"),
    ("latest news items", "latest new items"),
    ("show my open tickets", "show all open tickets"),
    ("who is the mayor", "who was the mayor"),
    ("vitamin a deficiency signs", "vitamin deficiency signs"),
    ("books about alice", "books by alice"),
    ("contact US support", "contact us support"),
    ("search engines compared", "engines compared"),
    ("turn the heating on", "turn the heating"),
    ("weather in Oslo", "weather in Paris"),
    ("weather in oslo", "weather in paris"),
    ("status of order 1234", "status of order 1235"),
    ("status of order AB-12", "status of order AB-21"),
    ("meetings on 2026-03-01", "meetings on 2026-03-02"),
    ("team meetings in the big room on Monday", "team meetings in the big room on Friday"),
    ("show me docs/a.md please", "show me docs/b.md please"),
    ("flights from London to Paris", "flights from Paris to London"),
    ("convert miles to km", "convert km to miles"),
    ("open bugs with a failing unit test", "open bugs without a failing unit test"),
    ("enable dark theme in the mobile app", "disable dark theme in the mobile app"),
    ("who wrote the old castle novel", "when was the old castle novel written"),
    ("python tutorial", "python asyncio tutorial"),
    ("select name from users order by name", "select name from users order by name desc"),
    ("label:bug is:open crash", "label:bug is:closed crash"),
    ("cats AND dogs birds", "cats OR dogs birds"),
    ("git log --oneline", "git log --oneline --all"),
    ("152 + 103", "103 + 152"),
    ("/home/me/my old notes", "/home/me/old notes"),
    ("economy", "Economy"),
    ("export customer contact data to a file", "delete customer contact data to a file"),
    ("orders where status != open", "orders where status = open"),
    ("list files in ../src", "list files in /src"),
    ("orders from 2020", "orders to 2020"),
    ("tickets assigned to me", "tickets assigned by me"),
    ("emails from Alice", "emails about Alice"),
    ("top fifteen selling garden products", "top selling garden products"),
    ("Paris weather forecast with wind", "weather forecast with wind"),
    ("status of plan A", "status of plan"),
    ("SELECT u.name FROM users u", "SELECT u.name FROM user u"),
    ("query { user { name email phone } }", "query { user { name email } }"),
    ("name contains 'report'", "name contains 'reports'"),
    ("what is 5 divided by x", "what is x divided by 5"),
    ("money that Alice owes Bob", "money that Bob owes Alice"),
    ("hourly rain wind forecast bergen", "hourly rain wind forecast tromso"),
]


def test_rewording_is_forgiven_and_nothing_else(cassette):
    pairs = REWORDED + DIFFERENT
    calls = [("find", {"query": old, "n": n}, f"On {old[-6:]}") for n, (old, _) in enumerate(pairs)]
    with serving(write_cassette(cassette, [tool("find")], *calls), "--match", "near") as client:
        answered = [each for n, each in enumerate(pairs) if client.use("find", query=each[1], n=n)]
        assert client.use("find", query=REWORDED[0][1], n=1) is None
        client.finish()
    assert answered == REWORDED
    assert "it is a near match, recorded with another /arguments/query" in client.stderr
    assert f"answers: 0 recorded, {len(REWORDED)} near, 0 written" in client.stderr


@pytest.mark.parametrize(
    ("name", "schema"),
    [
        ("filePath", {}),
        ("sql", {}),
        ("cabin", {"enum": ["the basic economy", "basic economy"]}),
        ("query", {"description": "A JQL query"}),
    ],
)
def test_an_argument_that_is_no_free_text_must_be_equal(cassette, name, schema):
    write_cassette(cassette, [tool("t", **{name: schema})], ("t", {name: "the basic economy"}, "x"))
    with serving(cassette, "--match", "near") as client:
        assert client.use("t", **{name: "basic economy"}) is None


def test_a_tool_that_only_acknowledges_takes_any_wording(cassette):
    old, new = (
        "Order 17 came late, so refund the customer.",
        "She says that she wants her money back.",
    )
    calls = (
        ("note", {"text": old}, "Saved."),
        ("rate", {"text": old}, "negative"),
        ("search", {"text": old}, ""),
    )
    with serving(write_cassette(cassette, [], *calls), "--match", "near") as client:
        assert [client.use(each[0], text=new) for each in calls] == ["Saved.", None, None]
        assert client.use("note", text=old.replace("17", "18")) is None
        assert client.use("note", text="tax return") is None
    with serving(write_cassette(cassette, [tool("note")], calls[0]), "--match", "near") as client:
        assert client.use("note", text=new) is None  # For a read, "Saved" is a real answer.


def test_the_closest_recording_answers_a_loose_call(cassette):
    calls = [("get", {"id": each, "page": 1}, each) for each in ("apple", "plum")]
    write_cassette(cassette, [], *calls, ("put", {"id": "a"}, "put"), ("any", {"a": 1}, "any"))
    with serving(
        cassette, "--loose=g*:/arguments/id", "--loose=any", "--loose=x", "--read-only=*"
    ) as client:
        assert [client.use("get", id=each, page=1) for each in ("apples", "plums")] == [
            "apple",
            "plum",
        ]
        assert [client.use("get", id="plum", page=2), client.use("put", id="b")] == [None, None]
        assert [client.use("any"), client.use("any", b=[2])] == ["any", "any"]
        assert said(client.ask(call("get", {"id": "plu", "page": 1}, **STATELESS))) == "plum"
    assert "no call of a tool 'x'" in client.stderr


def test_python_has_a_way_of_matching_for_each_tool(cassette):
    calls = [("add", {"n": n}, str(n)) for n in (10, 20)]
    write_cassette(
        cassette, [], *calls, ("find", {"q": "weather in Oslo"}, "Rain"), ("odd", {}, "")
    )
    match = {
        "*": "near",
        "add": lambda old, new: 3 - abs(old["n"] - new["n"]),
        "odd": lambda *_: 1 / 0,
    }
    asked = (
        ("add", {"n": 19}),
        ("add", {"n": 15}),
        ("find", {"q": "the weather in Oslo?"}),
        ("odd", {"a": 1}),
    )
    with (
        mcp_replay.serve(cassette, match=match, read_only="*", allow_misses=True) as replay,
        StdioClient([replay.command]) as client,
    ):
        assert [said(client.ask(call(*each))) for each in asked] == ["20", None, "Rain", None]
    assert [each.source for each in replay.calls] == ["near", "miss", "near", "miss"]
    assert "near match" in replay.calls[0].warning
    assert "ZeroDivisionError" in replay.misses[1]


def test_a_miss_suggests_the_narrowest_option(cassette):
    write_cassette(cassette, [], ("find", {"q": "weather in Oslo"}, "Rain"))
    with serving(cassette) as client:
        for query, option in [
            ("the weather in Oslo?", "--match near"),
            ("x", "--loose find:/arguments/q"),
        ]:
            error = client.ask(call("find", {"q": query}))["error"]
            assert (error["code"], f"replay with: {option}\n" in error["message"]) == (MISS, True)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--match nearly", "Choose from: exact, near"),
        ("--loose /arguments/q", "name a tool"),
        ("--on-miss skip", "Choose from: error, tool-error"),
        ("--on-miss live", "needs a live server"),
        ("--on-miss generate --strict", "--strict allows no call"),
    ],
)
def test_bad_options(words, message):
    done = run_cli("serve", "demo", *words.split())
    assert (done.returncode, message in done.stderr) == (2, True)
