"""One module for each command: the function `run_NAME` and the class of its result.

The function's signature declares the command's options, and its docstring is their help. It imports
numerical libraries only when it is called, so that `--help` and a mistyped option answer at once.
"""

import pkgutil
from collections.abc import Callable
from importlib import import_module

from accentsep.result import Result


def find_commands() -> dict[str, Callable[..., Result]]:
    names = [module.name for module in pkgutil.iter_modules(__path__)]
    return {name: getattr(import_module(f"{__name__}.{name}"), f"run_{name}") for name in names}
