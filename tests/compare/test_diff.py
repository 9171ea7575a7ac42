import json

from tests.support.messages import STATELESS, call, initialize, record_puppet, request
from tests.support.notes import record_calls
from tests.support.processes import ROOT, run_cli


def diff(*arguments):
    done = run_cli("diff", *arguments, "-f", "json")
    report = json.loads(done.stdout)
    assert done.returncode == (not report["pass"]) == bool(report["changes"])
    return {each["subject"].split()[1]: each["kind"] for each in report["changes"]}


def taking(schema, required=(), field="inputSchema"):
    whole = {"type": "object", "properties": {"x": schema}, "required": list(required)}
    return {"inputSchema": {"type": "object"}, field: whole}


def giving(schema):
    return taking(schema, ["x"], "outputSchema")


TEXT, NUMBER, INTEGER = {"type": "string"}, {"type": "number"}, {"type": "integer"}
NULLABLE = {"anyOf": [TEXT, {"type": "null"}]}
NOTHING = {"inputSchema": {"type": "object", "properties": {}}}
NARROWED = {
    "required": (taking(TEXT), taking(TEXT, ["x"])),
    "integer": (taking(NUMBER), taking(INTEGER)),
    "not_null": (taking(NULLABLE), taking(TEXT)),
    "enum": (taking({"enum": [1, 2]}), taking({"enum": [1]})),
    "bound": (taking(NUMBER | {"maximum": 9}), taking(NUMBER | {"maximum": 5})),
    "items": (taking({"items": NUMBER}), taking({"items": INTEGER})),
    "argument_gone": (taking(TEXT), NOTHING),
    "output_null": (giving(TEXT), giving(NULLABLE)),
    "tool_gone": (NOTHING, None),
}


def test_each_narrowing_breaks_and_its_reverse_is_compatible(tmp_path):
    before, after = tmp_path / "before.jsonl", tmp_path / "after.jsonl"
    for side, path in enumerate((before, after)):
        tools = [{"name": name} | pair[side] for name, pair in NARROWED.items() if pair[side]]
        record_puppet(path, request("tools/list", None, ["result", {"tools": tools}]))
    assert diff(before, after, "--breaking") == dict.fromkeys(NARROWED, "breaking")
    assert diff(after, before) == dict.fromkeys(NARROWED, "compatible")
    assert diff(after, before, "--breaking") == {}


def test_ids_order_and_era_make_no_difference(tmp_path):
    old, new = tmp_path / "old.jsonl", tmp_path / "new.jsonl"
    plain, modern = {"content": []}, {"resultType": "complete", "content": []}
    calls = (call(name, {"x": 1, "y": 2}, ["result", plain]) for name in "ab")
    record_puppet(old, initialize(), *calls)
    calls = (call(n, {"y": 2, "x": 1.0}, ["result", modern], id=n, **STATELESS) for n in "ba")
    record_puppet(new, *calls)
    assert diff(old, new) == {}


def test_requests_are_added_removed_or_changed(tmp_path):
    old, new = tmp_path / "old.jsonl", tmp_path / "new.jsonl"
    record_calls(old, "status", "clock", "count")
    record_calls(new, "status", "clock", "confirm", changes=["sad"])
    changes = {"status": "changed", "count": "removed", "confirm": "added"}
    assert diff(old, new) == changes | {"clock": "changed"}
    assert diff(old, new, "--ignore-result", "/now") == changes


def test_a_question_makes_no_difference_between_the_eras(tmp_path):
    header, *lines = (ROOT / "cassettes/demo.jsonl").read_text().splitlines(keepends=True)
    takes = [json.loads(line)["take"] for line in lines]
    paths = [tmp_path / f"{take}.jsonl" for take in dict.fromkeys(takes)]
    for path in paths:
        own = (line for line, take in zip(lines, takes, strict=True) if take == path.stem)
        path.write_text(header + "".join(own))
    handshake, stateless, *_ = paths
    assert "input_required" in stateless.read_text()
    assert diff(handshake, stateless) == {}


def test_the_order_of_a_schema_s_sets_is_no_change(tmp_path):
    def listing(order, values=("b", "c", "d"), default=(1, 2)):
        field = {"enum": values[::order], "type": ["string", "null"][::order], "default": default}
        properties = {"enum": field, "y": {"anyOf": [TEXT, NUMBER][::order]}}
        schema = {"type": "object", "properties": properties, "required": ["enum", "y"][::order]}
        return {"tools": [{"name": "t", "inputSchema": schema, "outputSchema": schema}]}

    def recorded(name, tools):
        record_puppet(tmp_path / name, request("tools/list", None, ["result", tools]))
        return tmp_path / name

    before = recorded("a.jsonl", listing(1))
    assert diff(before, recorded("b.jsonl", listing(-1))) == {}
    assert diff(before, recorded("c.jsonl", listing(1, default=(2, 1)))) == {"t": "compatible"}
    wider = run_cli("diff", before, recorded("d.jsonl", listing(-1, ("a", "b", "c", "d"))))
    assert wider.stdout.decode().count("/inputSchema/") == 1
