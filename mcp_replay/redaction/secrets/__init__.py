"""What counts as a secret: by its name and value, by its surroundings, or by its shape.

Each module is imported when it is first used as an attribute. Their patterns take long to compile,
and a replay needs none until it logs something.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = ["escapes", "fields", "finder", "known", "names", "private_keys", "randomness", "values"]

if TYPE_CHECKING:
    from . import escapes, fields, finder, known, names, private_keys, randomness, values
else:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(name)
        return import_module(f"{__name__}.{name}")
