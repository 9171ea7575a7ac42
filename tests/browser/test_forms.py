"""The server gets exactly what was typed."""

import json
import random
import subprocess
from typing import Literal

import pydantic
import pytest
from playwright.sync_api import expect

from tests.browser.steps import press, result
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

    def menu(name):
        return page.locator(".field-head").filter(has_text=name).first.get_by_label("Send as")

    def sends(expected):
        press(page, "Call")
        expect(result(page).locator(".sent")).to_have_text(json.dumps(expected, separators=",:"))
        assert json.loads(result(page).locator("pre").inner_text()) == expected

    page.get_by_label("key").fill("42")
    expect(menu("key")).to_have_value("integer")
    sends({"key": 42, "note": None})
    menu("key").select_option("text")
    menu("note").select_option("text")
    sends({"key": "42", "note": ""})
    page.get_by_label("note").fill("null")
    menu("pet").select_option(index=1)
    sends({"key": "42", "note": "null", "pet": {"kind": "dog"}})
    page.get_by_label("note").fill("")
    page.get_by_label("key").fill("")
    page.get_by_label("key").fill("x")
    menu("pet").select_option("null")
    sends({"key": "x", "note": None, "pet": None})
