"""Options that are declared once, and serve as command-line flags and as Python keywords."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, get_args


class Flag(NamedTuple):
    """Marks a field as an option, as in `Annotated[bool, Flag("Its help.")]`.

    The type is `bool`, `float | None`, `str | None`, `Sequence[str]` or `Mapping[str, str]`.
    """

    help: str
    metavar: str | None = None
    name: str = ""  # On the command line, if it is not the field's.

    def spelling(self, field: str) -> str:
        return f"--{self.name or field.replace('_', '-')}"


def declared(annotation: object) -> tuple[Any, Flag] | None:
    """The type and the flag, if this annotation declares an option."""
    parts = get_args(annotation)
    return (parts[0], parts[1]) if parts and isinstance(parts[-1], Flag) else None


def options_of(section: Any) -> dict[str, tuple[Any, Flag]]:
    """The type and the flag of each option in a dataclass, by the name of its field."""
    fields = dataclasses.fields(section)
    return {each.name: option for each in fields if (option := declared(each.type))}


def as_arguments(section: object) -> list[str]:
    """The command-line arguments that give these values."""
    words = []
    for name, (_, flag) in options_of(section).items():
        spelling, given = flag.spelling(name), getattr(section, name)
        if isinstance(given, Mapping):
            words += [f"{spelling}={key}={part}" for key, part in given.items()]
        elif isinstance(given, Sequence) and not isinstance(given, str):
            words += [f"{spelling}={each}" for each in given]
        elif given:
            words.append(spelling if given is True else f"{spelling}={given}")
    return words
