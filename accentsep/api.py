"""What turns a typed function into a command. The CLI and `mlflow run` call the same function."""

import difflib
import inspect
import tomllib
from collections.abc import Callable, Mapping
from functools import cache, wraps
from pathlib import Path
from typing import Any, ParamSpec, TypeVar, get_args

from pydantic import ConfigDict, TypeAdapter, ValidationError

from accentsep.errors import InputError
from accentsep.result import Result, TrackedResult

P = ParamSpec("P")
R = TypeVar("R", bound=Result)
Tracked = TypeVar("Tracked", bound=TrackedResult)

_VALIDATION = ConfigDict(allow_inf_nan=False, coerce_numbers_to_str=True)


def command(function: Callable[P, R]) -> Callable[P, R]:
    """Fill in options from the `config` file, and check each against its annotation."""

    @wraps(function)
    def run(*args: P.args, **given: P.kwargs) -> R:
        options: dict[str, Any] = inspect.signature(function).bind_partial(*args).arguments | given
        if config := options.pop("config", None):
            options = read_config(function, Path(config).expanduser()) | options
        try:
            return function(**validate(function, options))  # type: ignore[call-arg]
        except MemoryError as error:
            cause = str(error) or "no size was given"
            raise InputError(f"out of memory ({cause}); use fewer rows or `workers`") from None

    # help() and notebooks do not look inside `Unpack`, so list the shared options for them.
    signature, named = inspect.signature(function), inspect.Parameter.KEYWORD_ONLY
    own = list(signature.parameters.values())[:-1]
    shared = [
        inspect.Parameter(n, named, default=...) for n in [*option_types(function)][len(own) :]
    ]
    run.__signature__ = signature.replace(parameters=own + shared)  # type: ignore[attr-defined]
    return run


def tracked(function: Callable[P, Tracked]) -> Callable[P, Tracked]:
    """A command whose result is logged as an MLflow run.

    The table is read and the store is opened first, so that either fails before the work does.
    The function gets the table as its option `data`.
    """

    @wraps(function)
    def run(*args: Any, **options: Any) -> Tracked:
        from accentsep.data import load

        table = load(**options)
        from accentsep.tracking.jobs import Job, run_tracked

        return run_tracked(Job(function, options, table))

    return command(run)


def command_name(function: Callable[..., Result]) -> str:
    return function.__name__.removeprefix("run_")


@cache
def option_types(function: Callable[..., Result]) -> dict[str, Any]:
    """The annotation of each option, the shared ones behind `**options` included."""
    *own, shared = inspect.signature(inspect.unwrap(function)).parameters.values()
    (group,) = get_args(shared.annotation)
    return {option.name: option.annotation for option in own} | group.__annotations__


def validate(function: Callable[..., Result], options: Mapping[str, Any]) -> dict[str, Any]:
    name, types = command_name(function), option_types(function)
    checked = {}
    for key, value in options.items():
        if key not in types:
            close = difflib.get_close_matches(key, types, 1)
            remedy = f"did you mean `{close[0]}`?" if close else f"see accentsep {name} --help"
            raise InputError(f"{name} has no option `{key}`; {remedy}")
        try:
            checked[key] = TypeAdapter(types[key], config=_VALIDATION).validate_python(value)
        except TypeError:
            raise InputError(f"`{key}` cannot be {value!r}") from None
        except ValidationError as error:
            raise InputError(explain(key, error)) from None
    return checked


def read_config(function: Callable[..., Result], path: Path) -> dict[str, Any]:
    try:
        stored = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"cannot read the config file {path}: {cause}") from None
    if (meant := stored.pop("command", None)) not in (None, command_name(function)):
        raise InputError(f"{path} is for the command {meant}; give it to that one as `config`")
    return {key.replace("-", "_"): value for key, value in stored.items()}


def explain(key: str, error: ValidationError) -> str:
    first = error.errors()[0]
    if first["type"] == "missing":
        return f"`{key}` needs another value"
    cause = first["msg"].removeprefix("Value error, ")
    return f"`{key}` cannot be {first['input']!r}: {cause[0].lower()}{cause[1:]}"
