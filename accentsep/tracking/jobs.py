"""Log a command's result as one MLflow run."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from mlflow.utils.autologging_utils import disable_autologging

from accentsep.data import Dataset
from accentsep.result import TrackedResult
from accentsep.tracking import runs
from accentsep.tracking.store import Store

Tracked = TypeVar("Tracked", bound=TrackedResult)

_NOT_PARAMETERS = {"data", "test_data", "cv", "rivals", "experiment", "storage", "scheduler"}


def run_tracked(function: Callable[..., Tracked], options: dict[str, Any]) -> Tracked:
    """The run is made only once the result exists, so bad input leaves none behind."""
    data, store = options["data"], Store(options.get("experiment"))
    store.experiment_id()
    started = runs.now()
    with disable_autologging():
        result = function(**options)
    result.notice = data.notice or None
    summary = result.summary
    summary.params = parameters(function, options) | summary.params
    tags = data_tags(function.__name__.removeprefix("run_"), data)
    result.run_id = runs.try_to_record(store, summary, tags, started=started)
    return result


def parameters(function: Callable[..., Any], options: Mapping[str, Any]) -> dict[str, Any]:
    """A command's options with their defaults, as run parameters."""
    own = inspect.signature(inspect.unwrap(function)).parameters.values()
    defaults = {each.name: each.default for each in own if each.default is not each.empty}
    values = {**defaults, **options}
    kept = {key: value for key, value in values.items() if key not in _NOT_PARAMETERS}
    return kept | {"data": options["data"].name, "label": options["data"].label}


def data_tags(command: str, data: Dataset) -> dict[str, str]:
    notice = {"accentsep.notice": data.notice} if data.notice else {}
    return {"accentsep.command": command, "accentsep.data_sha256": data.fingerprint, **notice}
