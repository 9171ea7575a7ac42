from tests.support.client import call, printed


def plan(*steps):
    return {"structuredContent": {"metadata": {"plan": {"steps": steps}}}}


def step(name, tool="echo", *needs, **rest):
    return {"id": name, "tool": tool, "args": {"label": name}, "dependsOn": needs} | rest


def followed(given, *options, status=0):
    steps = printed(call("give", given, "--follow-plan", "-f", "json", *options), status)["steps"]
    return {each["id"]: each["status"] for each in steps}


def calls_in(log):
    return [each.partition(":")[2] for each in log if each.startswith("tools/call")]


MIXED = plan(
    step("last", "echo", "write"),
    step("write", "write"),
    {"id": "chore", "action": "Tell the team"},
    step("maybe", when="it rains"),
    step("after", "echo", "chore"),
)
LEFT = {"chore": "left", "maybe": "left", "after": "skipped"}


def test_steps_run_in_the_order_of_their_needs(notes_log):
    assert followed(MIXED, "--allow-writes") == {"last": "done", "write": "done"} | LEFT
    assert calls_in(notes_log()) == ["give", "write", "echo"]


def test_a_write_needs_leave(notes_log):
    assert followed(MIXED) == {"last": "skipped", "write": "skipped"} | LEFT
    assert calls_in(notes_log()) == ["give"]


def test_bad_steps_fail_and_the_others_run():
    nested = step("outer", "give", args=plan(step("inner", "give", args=plan(step("deep")))))
    steps = (
        step("a", "echo", "b"),
        step("b", "echo", "a"),
        step("c", "echo", "none"),
        step("d", "fail"),
    )
    assert followed(
        plan(*steps, step("e", "echo", "d"), nested), "--allow-writes", "--max-depth", 2, status=1
    ) == {
        **dict.fromkeys(("a", "c", "d", "deep"), "failed"),
        "b": "skipped",
        "e": "skipped",
        "outer": "done",
        "inner": "done",
    }
