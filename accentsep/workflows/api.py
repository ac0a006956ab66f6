"""A function for each command. The CLI, and through it `mlflow run`, call the same ones."""

import inspect
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from accentsep.errors import InputError
from accentsep.settings import COMMANDS, build

if TYPE_CHECKING:
    from accentsep.workflows.result import Result


def execute(command: str, options: dict[str, Any], config: str | Path | None = None) -> "Result":
    settings = build(command, options, config)
    try:
        return import_module(f"accentsep.workflows.{command}").run(settings)
    except MemoryError as error:
        cause = str(error) or "no size was given"
        raise InputError(f"out of memory ({cause}); use fewer rows or --workers") from None


def _function(command: str) -> Callable[..., "Result"]:
    def function(*, config: str | Path | None = None, **options: Any) -> "Result":
        return execute(command, options, config)

    kind = COMMANDS[command]
    fields = {**kind.model_fields}
    function.__name__ = function.__qualname__ = f"run_{command}"
    function.__doc__ = "\n".join(
        [f"{kind.__doc__}\n", *(f"{name}: {field.description}" for name, field in fields.items())]
    )
    keyword, required = inspect.Parameter.KEYWORD_ONLY, inspect.Parameter.empty
    defaults = {name: required if f.is_required() else f.default for name, f in fields.items()}
    function.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
        [inspect.Parameter(n, keyword, default=d) for n, d in {**defaults, "config": None}.items()]
    )
    return function


run_analyze = _function("analyze")
run_describe = _function("describe")
run_evaluate = _function("evaluate")
run_features = _function("features")
run_gaussian = _function("gaussian")
run_pca = _function("pca")
run_perceptron = _function("perceptron")
run_predict = _function("predict")
run_search = _function("search")
run_select = _function("select")
run_separability = _function("separability")
run_studies = _function("studies")
run_sweep = _function("sweep")
run_ui = _function("ui")
