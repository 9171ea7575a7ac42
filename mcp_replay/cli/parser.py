"""Reads a command's arguments, and prints its help, as its signature declares them."""

import argparse
import inspect
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NoReturn, get_args, get_origin

from mcp_replay.cli.signatures import AfterDashes, Argument, Command, parameters_of, refused_by
from mcp_replay.errors import UsageError
from mcp_replay.utils.options import Declaration, Option, Section, is_marked
from mcp_replay.utils.spelling import suggestion

_EXAMPLE = "Example: "
_NUMBERS: dict[type, str] = {int: "a whole number", float: "a number"}


class CommandParser(argparse.ArgumentParser):
    def __init__(self, name: str, command: Command) -> None:
        text, _, example = (inspect.getdoc(command) or "").partition(_EXAMPLE)
        super().__init__(
            prog=name,
            description=text,
            epilog=example and f"Example:\n  {example}",
            formatter_class=lambda prog: argparse.RawDescriptionHelpFormatter(prog, 2, 34, 100),
            argument_default=argparse.SUPPRESS,
            add_help=False,
            allow_abbrev=False,
        )
        self.options: dict[str, Declaration] = {}  # By flag.
        self._refused = refused_by(command)
        self._arguments: dict[str, Any] = {}  # The type of each.
        self._after_dashes: tuple[str, AfterDashes] | None = None
        self._words: list[str] = []  # Those of the usage line.
        self._argument_group = self.add_argument_group("Arguments")
        self._sections = {each: self.add_argument_group(each.value) for each in Section}
        for each, section in parameters_of(command):
            if is_marked(each.annotation, Option):
                self._add_option(Declaration(each.name, each.annotation, section), each.default)
            elif is_marked(each.annotation, Argument):
                self._add_positional(each)
            elif each.name not in self._refused:
                self._after_dashes = each.name, get_args(each.annotation)[1]
        self._sections[Section.OTHER].add_argument("-h", "--help", action="help", help="Show this.")
        ending = [self._after_dashes[1].usage] if self._after_dashes else []
        self.usage = " ".join(["mcp-replay", name, *self._words, "[OPTIONS]", *ending])

    def _add_option(self, declared: Declaration, default: object) -> None:
        self.options |= dict.fromkeys(declared.flags, declared)
        if declared.name in self._refused:
            return
        text = declared.option.help
        if declared.container:
            text += " Repeatable."
        elif default and isinstance(default, str | int):
            text += f" Default: {default}."
        settings: dict[str, Any] = {"action": "store_true"}
        if declared.type is not bool:
            settings = {
                "action": "append",
                "metavar": declared.option.metavar or "|".join(declared.choices),
                "required": default is inspect.Parameter.empty,
            }
        if settings.get("required"):
            self._words.append(f"{declared.flags[0]} {settings['metavar']}")
        self._sections[declared.section].add_argument(
            *declared.flags, dest=declared.name, help=text.replace("%", "%%"), **settings
        )

    def _add_positional(self, parameter: inspect.Parameter) -> None:
        kind, argument = get_args(parameter.annotation)
        self._arguments[parameter.name] = kind
        if get_origin(kind) is Sequence:
            count, usage = "*", f"[{argument.metavar}...]"
        elif parameter.default is parameter.empty:
            count, usage = None, argument.metavar
        else:
            count, usage = "?", f"[{argument.metavar}]"
        self._words.append(usage)
        self._argument_group.add_argument(
            parameter.name, nargs=count, metavar=argument.metavar, help=argument.help
        )

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}. See 'mcp-replay {self.prog} --help'")

    def joined(self, arguments: Sequence[str]) -> list[str]:
        """With each value attached to its flag. argparse would take `--arg -x` for two flags."""
        words, rest = [], iter(arguments)
        for word in rest:
            declared = self.options.get(word)
            value = next(rest, None) if declared and declared.type is not bool else None
            words.append(word if value is None else f"{word}={value}")
        return words

    def values(self, words: Sequence[str], after_dashes: list[str]) -> dict[str, Any]:
        """The parameters that are given, by name. `words` are `joined`."""
        if "--help" not in words and "-h" not in words:
            for word in words:
                self._check_flag(word)
        found, extra = self.parse_known_intermixed_args(words)
        given = vars(found)
        for name in given.keys() & self._arguments.keys():
            if self._arguments[name] is Path:
                given[name] = Path(given[name])
        for declared in set(self.options.values()):
            if declared.name in given and declared.type is not bool:
                given[declared.name] = _value_of(declared, given[declared.name])
            elif os.environ.get(declared.option.variable):
                given[declared.name] = _one_value(declared, os.environ[declared.option.variable])
        if extra or (after_dashes and not self._after_dashes):
            raise UsageError(f"too many arguments. {self._advice_for(extra, words)}")
        if self._after_dashes:
            given[self._after_dashes[0]] = after_dashes
        return given

    def _check_flag(self, word: str) -> None:
        """A value may be a secret, so a message names only the flag."""
        if len(word) < 2 or not word.startswith("-"):
            return
        flag = word.partition("=")[0] if word.startswith("--") else word[:2]
        if flag not in self.options:
            usable = [each for each in self.options if self.options[each].name not in self._refused]
            hint = suggestion(flag, usable, f"See 'mcp-replay {self.prog} --help'")
            raise UsageError(f"{self.prog} has no option {flag}. {hint}")
        if reason := self._refused.get(self.options[flag].name):
            raise UsageError(f"{self.prog} takes no {flag}: {reason}")
        if self.options[flag].type is bool and word != flag:
            raise UsageError(f"{flag} takes no value")

    def _advice_for(self, extra: Sequence[str], words: Sequence[str]) -> str:
        before = ["", *words][words.index(extra[0])] if extra else ""
        if before in self.options:
            return f"{before} takes no value"
        if before.startswith("--cmd="):
            return "--cmd takes only the program. Give each of its arguments as --arg A"
        if self._after_dashes is None:
            return f"{self.prog} takes only {' '.join(self._words) or 'options'}"
        if "--url" in self.options and extra[0].startswith(
            ("http://", "https://", "ws://", "wss://")
        ):
            return "Give a server's URL as --url URL"
        if "--cassette" in self.options and (extra[0].endswith(".jsonl") or extra[0] == "demo"):
            return "Give a cassette as --cassette FILE"
        return self._after_dashes[1].advice


def _value_of(declared: Declaration, texts: Sequence[str]) -> object:
    if declared.container is Sequence:
        return tuple(_one_value(declared, each) for each in texts)
    if declared.option.is_single and len(set(texts)) > 1:
        raise declared.error(" is given more than once. Run the command once for each")
    if declared.option.may_be_empty and not texts[-1]:
        return None
    if declared.container is not Mapping:
        return _one_value(declared, texts[-1])
    values: dict[str, object] = {}
    for each in texts:
        name, equals, text = each.partition("=")
        if not equals:
            raise declared.error(f": write it as {declared.option.metavar}")
        value = _one_value(declared, text)
        if values.setdefault(name.strip(), value) != value:
            raise declared.error(f": {name} is given two values")
    return values


def _one_value(declared: Declaration, text: str) -> object:
    if declared.type is Path and not text:
        raise declared.error(": the path is empty")
    try:
        value = declared.type(text)
    except ValueError:
        raise declared.error(f" '{text}' is not {_NUMBERS[declared.type]}") from None
    return declared.checked(value)
