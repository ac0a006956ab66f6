"""Finding what a package declares, so that a new file in it needs no line elsewhere."""

import pkgutil
from importlib import import_module
from typing import Any, TypeVar

from accentsep.errors import InputError

Declared = TypeVar("Declared")


def declared(package: str, kind: type[Declared]) -> dict[str, Declared]:
    """By name, the instances of `kind` at the top level of the package's modules."""
    found: dict[str, Any] = {}
    for module in pkgutil.iter_modules(import_module(package).__path__):
        values: Any = vars(import_module(f"{package}.{module.name}")).values()
        found |= {value.name: value for value in values if issubclass(type(value), kind)}
    return found


def choose(option: str, name: str, choices: dict[str, Declared]) -> Declared:
    if name not in choices:
        raise InputError(f"`{option}` cannot be {name!r}: choose from {', '.join(choices)}")
    return choices[name]
