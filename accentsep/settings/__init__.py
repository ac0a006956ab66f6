"""Every option, its default and its help, once. Nothing here imports a numerical library."""

import difflib
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from accentsep.errors import InputError
from accentsep.settings import data, gaussian, separability, study
from accentsep.settings.base import Options

COMMANDS: dict[str, type[Options]] = {
    "analyze": study.AnalyzeSettings,
    "describe": data.DescribeSettings,
    "pca": separability.PcaSettings,
    "perceptron": separability.PerceptronSettings,
    "sweep": separability.SweepSettings,
    "separability": separability.SeparabilitySettings,
    "gaussian": gaussian.GaussianSettings,
    "select": gaussian.SelectSettings,
    "search": study.SearchSettings,
    "evaluate": study.EvaluateSettings,
    "predict": study.PredictSettings,
    "features": data.FeaturesSettings,
    "studies": study.StudiesSettings,
    "ui": study.UiSettings,
}


def flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def command_of(settings: Options) -> str:
    return next(name for name, kind in COMMANDS.items() if type(settings) is kind)


def build(command: str, options: Mapping[str, Any], config: str | Path | None = None) -> Options:
    """The command's settings: its defaults, under the config file, under `options`."""
    stored = {} if config is None else _read_config(command, Path(config))
    try:
        return COMMANDS[command].model_validate({**stored, **options})
    except ValidationError as error:
        raise InputError(_explain(command, error)) from None


def unknown_option(command: str, name: str) -> str:
    close = difflib.get_close_matches(name.replace("-", "_"), COMMANDS[command].model_fields, 1)
    remedy = f"did you mean {flag(close[0])}?" if close else f"see accentsep {command} --help"
    return f"{command} has no option {flag(name)}; {remedy}"


def _read_config(command: str, path: Path) -> dict[str, Any]:
    try:
        stored = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"cannot read the config file {path}: {cause}") from None
    if (meant := stored.pop("command", command)) != command:
        raise InputError(
            f"{path} is for the command {meant}; run accentsep {meant} --config {path}"
        )
    return {key.replace("-", "_"): value for key, value in stored.items()}


def _explain(command: str, error: ValidationError) -> str:
    first = error.errors()[0]
    cause = first["msg"].removeprefix("Value error, ")
    if not first["loc"]:
        return cause
    name, *within = map(str, first["loc"])
    if first["type"] == "extra_forbidden":
        return unknown_option(command, name)
    if first["type"] == "missing":
        return f"{flag(name)} needs another value" if within else f"{command} needs {flag(name)}"
    return f"{flag(name)} cannot be {first['input']!r}: {cause[0].lower()}{cause[1:]}"
