"""What every tracked job does around its own work: read the data, then log the result."""

from collections.abc import Callable
from typing import Any

from accentsep.data import Dataset, load
from accentsep.settings import command_of
from accentsep.settings.base import Options
from accentsep.workflows.result import Result

_NOT_PARAMETERS = {"data", "test_data", "experiment", "storage", "scheduler"}


def tracked(
    settings: Any, compute: Callable[[Any, Dataset], Result], data: Dataset | None = None
) -> Result:
    """The run is made only once the result exists, so bad input leaves none behind."""
    data = data or load(**vars(settings))
    from accentsep.tracking import runs
    from accentsep.tracking.store import Store

    store = Store(settings.experiment)
    store.experiment_id()
    started = runs.now()
    result = with_notice(compute(settings, data), data.notice)
    result.params = {**parameters(settings, data), **result.params}
    run = runs.record(store, result, data_tags(command_of(settings), data), started=started)
    result.values["run_id"] = run.info.run_id
    return result


def parameters(settings: Options, data: Dataset) -> dict[str, Any]:
    return {**settings.model_dump(exclude=_NOT_PARAMETERS), "data": data.name, "label": data.label}


def data_tags(command: str, data: Dataset) -> dict[str, str]:
    notice = {"accentsep.notice": data.notice} if data.notice else {}
    return {"accentsep.command": command, "accentsep.data_sha256": data.fingerprint, **notice}


def with_notice(result: Result, notice: str) -> Result:
    if notice and notice not in result.findings:
        result.with_notice(notice)
        result.values["notice"] = notice
    return result
