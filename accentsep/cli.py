"""Parse the command line, call one command, print its result."""

import gc
import inspect
import io
import json
import logging
import os
import signal
import sys
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout, suppress
from pathlib import Path
from types import FrameType
from typing import Any, NoReturn

from cyclopts import App, CycloptsError, Parameter, Token, UnusedCliTokensError
from pydantic import ValidationError

import accentsep
from accentsep.api import explain, option_types
from accentsep.commands import find_commands
from accentsep.errors import InputError, StoreError, as_flags
from accentsep.result import Result, jsonable
from accentsep.runtime.environment import mlflow_settings
from accentsep.runtime.files import standard_stream
from accentsep.runtime.passwords import redact

_INPUT_PATHS = ("config", "data", "test_data", "source")
_TRUE, _FALSE = ("true", "yes", "1"), ("false", "no", "0")


def program() -> NoReturn:
    """`main` as a whole process, which may change its own environment and streams."""
    gc.set_threshold(200_000, 20, 20)  # or imports spend a third of their time collecting garbage
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # a Windows console's code page may lack a label
            stream.reconfigure(errors="backslashreplace")
    # These log a traceback for what accentsep's own message says in one line.
    for name in ("mlflow.store.db.utils", "urllib3.connectionpool"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    logging.getLogger("mlflow.pyfunc").setLevel(logging.WARNING)
    with mlflow_settings():
        code = main()
    gc.freeze()
    sys.exit(code)


def main(arguments: Sequence[str] | None = None) -> int:
    previous = signal.signal(signal.SIGTERM, _terminate)
    try:
        words = _normalise(sys.argv[1:] if arguments is None else arguments)
        as_json = any(word in ("--json", *(f"--json={yes}" for yes in _TRUE)) for word in words)
        function, options = _parse([word for word in words if word.partition("=")[0] != "--json"])
        _return_to_launcher(options)
        with redirect_stdout(sys.stderr if as_json else sys.stdout):
            result = function(**options)
        text = json.dumps(jsonable(result.values)) if as_json else "\n".join(result.findings)
        is_taken = "output" in options and standard_stream(options["output"]) == 1
        print(text, file=sys.stderr if is_taken else sys.stdout, flush=True)
        if wait := getattr(result, "wait", None):  # a server runs until Ctrl-C
            with suppress(KeyboardInterrupt):
                wait()
    except BrokenPipeError:  # as under `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (InputError, StoreError, OSError) as error:
        print(f"accentsep: {' '.join(redact(as_flags(error)).split())}", file=sys.stderr)
        return 2
    except KeyboardInterrupt as stop:
        print("accentsep: interrupted; the same command carries on", file=sys.stderr)
        return 128 + (stop.args[0] if stop.args else signal.SIGINT)
    finally:
        signal.signal(signal.SIGTERM, previous)
    return 0


def _terminate(number: int, frame: FrameType | None) -> NoReturn:
    raise KeyboardInterrupt(number)


def _normalise(arguments: Sequence[str]) -> list[str]:
    """`mlflow run -P no_bias=true` arrives as `--no_bias true`, which means `--no-bias=true`."""
    words: list[str] = []
    switches = _switches()
    for word in arguments:
        name, equals, value = word.partition("=")
        if word.startswith("--"):
            words.append(name.replace("_", "-") + equals + value)
        elif words and words[-1] in switches and word.lower() in (*_TRUE, *_FALSE):
            words[-1] += f"={word.lower()}"
        else:
            words.append(word)
    return words


def _switches() -> set[str]:
    types = [item for each in find_commands().values() for item in option_types(each).items()]
    return {"--json", *(as_flags(f"`{name}`") for name, kind in types if "bool" in str(kind))}


def _as_typed(annotation: Any, tokens: Sequence[Token]) -> Any:
    """Leave an option's words as they are: the command converts and checks them."""
    return tokens[0].value if len(tokens) == 1 else [token.value for token in tokens]


def _parse(words: list[str]) -> tuple[Callable[..., Result], dict[str, Any]]:
    app = App(
        name="accentsep",
        help=accentsep.__doc__,
        version=accentsep.__version__,
        help_formatter="plain",
        help_epilogue="With any command, --json prints one JSON object and nothing else.",
        default_parameter=Parameter(converter=_as_typed, negative=(), allow_repeating=True),
    )
    commands = find_commands()
    for name, function in commands.items():
        app.command(inspect.unwrap(function), name=name)
    try:
        function, bound, _ = app.parse_args(words, print_error=False, exit_on_error=False)
    except UnusedCliTokensError as error:
        stray = " ".join(error.unused_tokens or ())
        raise InputError(f"{stray!r} follows no option; a table is given as --data PATH") from None
    except CycloptsError as error:
        if error.argument and isinstance(error.__cause__, ValidationError):
            raise InputError(explain(error.argument.field_info.name, error.__cause__)) from None
        raise InputError(str(error)) from None
    if not (command := commands.get(function.__name__.removeprefix("run_"))):  # --help, --version
        function(*bound.args, **bound.kwargs)
        sys.exit(0)
    return command, dict(zip(bound.arguments, bound.args, strict=False)) | bound.kwargs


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
