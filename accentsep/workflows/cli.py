"""Parse the command line, call one workflow, print its result."""

import argparse
import gc
import json
import os
import signal
import sys
import types
from collections.abc import Iterator, Sequence
from contextlib import redirect_stdout, suppress
from pathlib import Path
from typing import Any, Literal, NoReturn, get_args, get_origin

from pydantic.fields import FieldInfo

import accentsep
from accentsep.errors import InputError, StoreError, as_flags
from accentsep.settings import COMMANDS, flag, unknown_option
from accentsep.workflows.api import execute

_POSITIONAL = {"features": "source"}
_INPUT_PATHS = ("config", "data", "test_data", "source")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}; see {self.prog} --help")


def program() -> NoReturn:
    """`main` as a whole process. Imports and the exit spend a third of their time collecting
    garbage that is not there, unless told otherwise."""
    gc.set_threshold(200_000, 20, 20)
    code = main()
    gc.freeze()
    sys.exit(code)


def main(arguments: Sequence[str] | None = None) -> int:
    previous = signal.signal(signal.SIGTERM, _terminate)
    try:
        command, options = _parse(sys.argv[1:] if arguments is None else arguments)
        as_json = str(options.pop("json", "false")).lower() not in ("false", "no", "0")
        _return_to_launcher(options)
        config = options.pop("config", None)
        with redirect_stdout(sys.stderr if as_json else sys.stdout):
            result = execute(command, options, config)
        _print(result, as_json)
        if server := result.values.get("server_pid"):
            with suppress(KeyboardInterrupt):
                os.waitpid(server, 0)
    except BrokenPipeError:  # as under `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (InputError, StoreError, OSError) as error:
        print(f"accentsep: {' '.join(as_flags(error).split())}", file=sys.stderr)
        return 2
    except KeyboardInterrupt as stop:
        print("accentsep: interrupted; the same command carries on", file=sys.stderr)
        return 128 + (stop.args[0] if stop.args else signal.SIGINT)
    finally:
        signal.signal(signal.SIGTERM, previous)
    return 0


def _terminate(number: int, frame: types.FrameType | None) -> NoReturn:
    raise KeyboardInterrupt(number)


def _print(result: Any, as_json: bool) -> None:
    from accentsep.result import jsonable

    print(
        json.dumps(jsonable(result.values)) if as_json else "\n".join(result.findings), flush=True
    )


def _parse(arguments: Sequence[str]) -> tuple[str, dict[str, Any]]:
    parser = _Parser(prog="accentsep", description=accentsep.__doc__)
    parser.add_argument("--version", action="version", version=accentsep.__version__)
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, kind in COMMANDS.items():
        summary = (kind.__doc__ or "").splitlines()[0]
        command = commands.add_parser(
            name,
            help=summary,
            description=summary,
            usage=f"accentsep {name} {_POSITIONAL.get(name, '').upper()} [options]".replace(
                "  ", " "
            ),
            argument_default=argparse.SUPPRESS,
            allow_abbrev=False,
        )
        if name in arguments[:1]:
            _add_options(command, name)
    known, extra = parser.parse_known_args([_dashed(word) for word in arguments] or ["--help"])
    options = vars(known)
    name = options.pop("command")
    if extra and extra[0].startswith("--"):
        raise InputError(unknown_option(name, extra[0][2:].partition("=")[0]))
    if extra:
        raise InputError(f"{extra[0]!r} follows no option; a table is given as --data PATH")
    if "positional" in options:
        options[_POSITIONAL[name]] = options.pop("positional")
    return name, options


def _dashed(word: str) -> str:
    """`mlflow run -P n_trials=9` arrives as `--n_trials 9`."""
    name, equals, value = word.partition("=")
    return name.replace("_", "-") + equals + value if word.startswith("--") else word


def _add_options(parser: argparse.ArgumentParser, command: str) -> None:
    fields = COMMANDS[command].model_fields
    if command in _POSITIONAL:
        name = _POSITIONAL[command]
        parser.add_argument("positional", nargs="?", metavar=name.upper(), help=f"As {flag(name)}.")
    for name, field in fields.items():
        parser.add_argument(flag(name), **_option(field))
    switch: dict[str, Any] = {"nargs": "?", "const": "true", "metavar": "true|false"}
    parser.add_argument("--json", help="Print one JSON object and nothing else.", **switch)
    parser.add_argument("--config", metavar="FILE", help="A TOML file of options; flags win.")


def _option(field: FieldInfo) -> dict[str, Any]:
    parts = list(_type_parts(field.annotation))
    choices = [
        str(word) for part in parts if get_origin(part) is Literal for word in get_args(part)
    ]
    text = field.description or ""
    if not field.is_required() and field.default not in (None, ()) and field.default is not False:
        shown = " ".join(map(str, field.default)) if type(field.default) is tuple else field.default
        text += f" Default: {shown}."
    kinds = {int: "N", float: "X", Path: "PATH"}
    metavar = "|".join([*choices, *{kinds[kind] for kind in kinds if kind in parts}]) or "TEXT"
    option: dict[str, Any] = {"help": text.replace("%", "%%"), "metavar": metavar}
    if bool in parts:  # `mlflow run` can pass a switch only with a value
        option |= {"nargs": "?", "const": "true", "metavar": "true|false"}
    elif any(get_origin(part) is tuple for part in parts):
        option |= {"nargs": "+", "action": "extend"}
    return option


def _type_parts(annotation: Any) -> Iterator[Any]:
    yield annotation
    for argument in get_args(annotation):
        yield from _type_parts(argument)


def _return_to_launcher(options: dict[str, Any]) -> None:
    """Under `mlflow run`, make relative paths mean the folder it was called from.

    MLflow starts the command in the project's folder, which may be a temporary clone. An input
    that exists only in the project, such as one of its experiment files, is still found there.
    """
    if not (run_id := os.environ.get("MLFLOW_RUN_ID")) or not Path("MLproject").exists():
        return
    import psutil

    project = Path.cwd()
    with suppress(psutil.Error, StopIteration):
        ancestors = psutil.Process().parents()
        os.chdir(next(p for p in ancestors if p.environ().get("MLFLOW_RUN_ID") != run_id).cwd())
    for name in _INPUT_PATHS:
        path = options.get(name)
        if path and not Path(path).exists() and (project / path).is_file():
            options[name] = str(project / path)
