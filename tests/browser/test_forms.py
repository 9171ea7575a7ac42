"""The server gets exactly what was typed."""

import json
import random
import subprocess
from typing import Annotated, Literal

import pydantic
import pytest
from playwright.sync_api import expect

from tests.browser.steps import SHELTER, call_with, choose, menu, press, result, switch_on
from tests.support.client import lawful
from tests.support.processes import ROOT

ROUND_TRIPS = """async (cases) => {
  const { schemaForm } = await import("/form.js");
  return cases.map(([schema, text]) => {
    const form = schemaForm(JSON.parse(schema), { text, isRaw: true });
    const [asForm, asJson] = form.switcher.children;
    for (const each of [asForm, asJson, asForm]) each.click();
    return form.kept().isRaw ? "the form did not open" : form.text();
  });
}"""
NAMES = ["a", "b", "0", "__proto__", "constructor", ""]
SCALARS = [
    '"42"',
    "42",
    '""',
    '" a\\r\\n"',
    '"null"',
    "null",
    "true",
    "1.0",
    "-0",
    "1e400",
    "9007199254740993",
    "0.1234567890123456789012",
    '"red"',
]


class Cat(pydantic.BaseModel):
    kind: Literal["cat"]
    lives: int = 9


class Dog(pydantic.BaseModel):
    kind: Literal["dog"]
    friend: "Dog | None" = None


class Arguments(pydantic.BaseModel):
    key: int | str
    note: str | None
    pet: Cat | Dog | None = None
    sizes: list[float | None] = [1]
    extra: dict[str, int] = {}


def zod_schema():
    code = """import { z } from "zod";
    const pet = (kind) => z.object({ kind: z.literal(kind), lives: z.number().default(9) });
    console.log(JSON.stringify(z.toJSONSchema(z.object({
      key: z.union([z.number().int(), z.string()]),
      note: z.string().nullable(),
      pet: z.discriminatedUnion("kind", [pet("cat"), pet("dog")]).nullish(),
      sizes: z.array(z.number().nullable()).optional(),
      extra: z.record(z.string(), z.number()).optional(),
    }), { io: "input" })))"""
    command = "node", "--input-type=module", "-e", code
    return json.loads(subprocess.check_output(command, cwd=ROOT / "tests/interop"))


def random_schema(draw, depth=0):
    def inner():
        return random_schema(draw, depth + 1)

    simple = [{"type": each} for each in ("string", "integer", "number", "boolean", "null")]
    simple += [
        {},
        True,
        {"type": ["string", "null"]},
        {"enum": ["red", 42, None]},
        {"const": ""},
        {"$ref": "#"},
    ]
    match draw.randrange(5) if 0 < depth < 4 else 4 * bool(depth):
        case 0:
            names = draw.sample(NAMES, draw.randrange(5))
            schema = {
                "type": "object",
                "properties": {name: inner() for name in names},
                "required": names[::2],
            }
        case 1:
            schema = {draw.choice(["anyOf", "oneOf", "allOf"]): [inner(), inner()]}
        case 2:
            schema = {"type": "array", "items": inner()}
        case _:
            return draw.choice(simple)
    return schema | ({"default": [1]} if draw.random() < 0.2 else {})


def random_value(draw, names, depth=0):
    match draw.randrange(4) if 0 < depth < 4 else 3 * bool(depth):
        case 0:
            chosen = draw.sample(names, draw.randrange(5))
            return (
                "{"
                + ",".join(f'"{each}": {random_value(draw, names, depth + 1)}' for each in chosen)
                + "}"
            )
        case 1:
            return (
                "["
                + ",".join(random_value(draw, names, depth + 1) for _ in range(draw.randrange(3)))
                + "]"
            )
    return draw.choice(SCALARS)


def exact(text):
    return json.loads(
        text, parse_float=lambda each: ("number", each), parse_int=lambda each: ("number", each)
    )


def test_switching_between_form_and_json_changes_no_value(page, workbench):
    workbench("demo")
    draw, names = random.Random(20), [*Arguments.model_fields, "kind", "friend"]
    cases = [(random_schema(draw), random_value(draw, NAMES)) for _ in range(600)]
    cases += [
        (each, random_value(draw, names))
        for each in (Arguments.model_json_schema(), zod_schema())
        for _ in range(100)
    ]
    results = page.evaluate(ROUND_TRIPS, [(json.dumps(schema), text) for schema, text in cases])
    for (schema, text), after in zip(cases, results, strict=True):
        assert exact(after) == exact(text), schema


@pytest.mark.parametrize(
    "schema", [Arguments.model_json_schema, zod_schema], ids=["pydantic", "zod"]
)
def test_unions_and_null_have_a_control(page, workbench, monkeypatch, schema):
    monkeypatch.setenv("ECHO_TOOL", json.dumps({"inputSchema": schema()}))
    workbench("ui", "--", *lawful())

    def sends(expected):
        press(page, "Call")
        expect(result(page).locator(".sent")).to_have_text(json.dumps(expected, separators=",:"))
        assert json.loads(result(page).locator("pre").inner_text()) == expected

    page.get_by_label("key").fill("42")
    expect(menu(page, "key")).to_have_value("integer")
    sends({"key": 42, "note": None})
    menu(page, "key").select_option("text")
    menu(page, "note").select_option("text")
    sends({"key": "42", "note": ""})
    page.get_by_label("note").fill("null")
    menu(page, "pet").select_option(index=1)
    sends({"key": "42", "note": "null", "pet": {"kind": "dog"}})
    page.get_by_label("note").fill("")
    page.get_by_label("key").fill("")
    page.get_by_label("key").fill("x")
    menu(page, "pet").select_option("null")
    sends({"key": "x", "note": None, "pet": None})


@pytest.mark.parametrize(
    ("tool", "member", "box", "expected"),
    [
        ("adopt", "Dog", "breed", "Dog(kind='dog', breed='Rex')"),
        ("feed", "Bird", "song", "Bird(name='', song='Rex')"),
        ("feed", "Bird", "name", "name='Rex'"),  # A Fish would be the same JSON.
    ],
)
def test_the_chosen_member_of_a_union_stays(page, workbench, tool, member, box, expected):
    workbench("ui", "--", *SHELTER, "stdio")
    choose(page, tool)
    menu(page, "pet").select_option(member)
    page.reload()
    page.get_by_label(box).fill("Rex")
    for step in (
        lambda: press(page, "JSON"),
        page.reload,
        lambda: press(page, "Form"),
        page.reload,
    ):
        step()
    expect(menu(page, "pet")).to_have_value(member)
    press(page, "Call")
    expect(result(page)).to_contain_text(expected)


class Ant(pydantic.BaseModel):
    legs: int = 6


class Bee(pydantic.BaseModel):
    legs: str = ""
    hive: list[Ant] = []


class Cod(pydantic.BaseModel):
    kind: Literal["cod", "ling"] = "cod"


class Eel(pydantic.BaseModel):
    kind: Literal["eel"] = "eel"


class Zoo(pydantic.BaseModel):
    small: Ant | Bee | None = None
    wet: list[Annotated[Cod | Eel, pydantic.Field(discriminator="kind")]] = []
    row: list[int] | list[str] | None = None
    key: int | float | str = 0


MENUS = """async ([schema, texts]) => {
  const { schemaForm } = await import("/form.js");
  return texts.map((text) => {
    const form = schemaForm(schema, { text });
    const menus = [...form.element.querySelectorAll(".variant")].map((each) => each.value);
    const isBlocked = form.element.querySelector(":invalid") !== null;
    return [menus, isBlocked, JSON.parse(form.text())];
  });
}"""


def test_a_valid_value_opens_as_what_it_is_and_can_be_sent(page, workbench):
    workbench("demo")
    draw = random.Random(31)
    smalls = [(Ant(legs=4), "Ant"), (Bee(legs="4"), "Bee"), (Bee(hive=[Ant(legs=1)]), "Bee")]
    wets = [(Cod(kind="ling"), "Cod"), (Eel(kind="eel"), "Eel")]
    cases = []
    for _ in range(60):
        pets = [draw.choice(smalls), *draw.choices(wets, k=draw.randrange(3))]
        row, key = draw.choice([[1, 2], ["1"], None]), draw.choice([1, 1.5, "1.5"])
        zoo = Zoo(small=pets[0][0], wet=[each for each, _ in pets[1:]], row=row, key=key)
        cases.append((zoo.model_dump(exclude_unset=True), [name for _, name in pets]))
    texts = [json.dumps(value) for value, _ in cases]
    shown = page.evaluate(MENUS, [Zoo.model_json_schema(), texts])
    for (value, names), (menus, is_blocked, after) in zip(cases, shown, strict=True):
        own = [menus[0], *(each for each in menus if each in ("Cod", "Eel"))]
        assert (own, "JSON" in menus, is_blocked, after) == (names, False, False, value)


def test_what_is_typed_is_sent(page, workbench):
    workbench("ui", "--", *SHELTER, "stdio")
    choose(page, "note")
    press(page, "Add item")
    page.keyboard.type("urgent")
    page.get_by_label("chip").select_option(index=1)
    for key, weight, expected in (
        ("1.5", ".5", "'1.5', 9007199254740993, 0.5]"),
        ("15", "+2.", "15, 9007199254740993, 2.0]"),
        ("007", "007", "'007', 9007199254740993, 7.0]"),
    ):
        page.get_by_label("key").fill(key)
        page.get_by_label("weight").fill(weight)
        press(page, "Call")
        expect(result(page)).to_contain_text(f"[['urgent'], {expected}")


def test_a_question_is_answered_with_what_is_typed(page, workbench):
    workbench("ui", "--", *lawful())
    fields = {"word": {"type": "string"}, "chip": {"type": "integer", "default": 2**53 + 1}}
    params = {"message": "?", "requestedSchema": {"type": "object", "properties": fields}}
    call_with(page, "ask", {"method": "elicitation/create", "params": params})
    page.get_by_role("dialog").wait_for()
    page.keyboard.type("now\n")
    expect(result(page).locator("pre")).to_contain_text('"word": "now", "chip": 9007199254740993')


def test_a_second_click_or_enter_does_nothing_more(page, workbench):
    workbench("demo")
    switch_on(page, "hang")
    switch_on(page, "delay")
    page.get_by_label("tool", exact=True).fill("list_tasks")
    page.keyboard.type("\n\n")
    switch_on(page, "drip")
    offs = page.get_by_role("button", name="Switch off")
    expect(offs).to_have_count(4)
    offs.first.dblclick(delay=300)
    offs.first.focus()
    page.keyboard.type("\n\n", delay=300)
    switch_on(page, "crash")
    expect(page.locator(".step .name")).to_have_text(["delay", "drip", "crash"])


def member(tag):
    return {"type": "object", "properties": {"kind": tag, "to": {"type": "string"}}}


TEXT, KINDS = {"type": "string"}, {"enum": ["mail", "sms"]}


@pytest.mark.parametrize(
    ("members", "place", "keys", "expected"),
    [
        ([{"type": "integer"}, TEXT], 1, "5\b12", "12"),
        ([{"const": "auto"}, TEXT], 1, "x\bmine", "mine"),
        ([{"type": "object", "additionalProperties": TEXT}, TEXT], None, "123", "123"),
        ([{"type": "object", "additionalProperties": TEXT}, TEXT], None, "{}", {}),
        (
            [member(KINDS | {"default": each}) for each in ("mail", "sms")],
            1,
            "1",
            {"kind": "sms", "to": "1"},
        ),
    ],
)
def test_a_union_sends_the_member_that_is_meant(
    page, workbench, monkeypatch, members, place, keys, expected
):
    schema = {"type": "object", "properties": {"field": {"anyOf": members}}}
    monkeypatch.setenv("ECHO_TOOL", json.dumps({"inputSchema": schema}))
    workbench("ui", "--", *lawful())
    if place is not None:
        menu(page, "field").select_option(index=place)
    page.locator("form.card textarea").first.focus()
    for key in keys:
        page.keyboard.press(key.replace("\b", "Backspace"))
    press(page, "Call")
    assert json.loads(result(page).locator("pre").inner_text()) == {"field": expected}


@pytest.mark.parametrize("kind", ["boolean", "integer"])
def test_a_reload_makes_no_null_of_an_item_that_is_not_filled_in(
    page, workbench, monkeypatch, kind
):
    schema = {"type": "object", "properties": {"all": {"type": "array", "items": {"type": kind}}}}
    monkeypatch.setenv("ECHO_TOOL", json.dumps({"inputSchema": schema}))
    workbench("ui", "--", *lawful())
    press(page, "Add item")
    page.reload()
    press(page, "Call")
    outcome = page.locator("#toast.shown, .result .sent")
    expect(outcome).to_contain_text('{"all":[]}' if kind == "boolean" else "cannot be sent")
