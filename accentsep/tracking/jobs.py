"""What a run records about the command that made it, and a command's result as one run."""

import inspect
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from mlflow import entities
from mlflow.entities import Run
from mlflow.utils.autologging_utils import disable_autologging

from accentsep.data import Dataset, formats
from accentsep.options import listed
from accentsep.result import jsonable
from accentsep.runtime.passwords import redact
from accentsep.runtime.shell import as_words, is_typable, join
from accentsep.tracking import runs
from accentsep.tracking.store import Store

_NOT_PARAMETERS = {"data", "test_data", "cv", "rivals", "within"}
_PLACES = {"experiment", "storage", "scheduler", "run_name", "tag"}
"""Options that say where work is done or kept, and do not change its result."""
_MOST_LISTED_FEATURES = 200
"""MLflow sends a data set's columns with every run that it lists."""


@dataclass(frozen=True)
class Job:
    """One call of a command."""

    function: Callable[..., Any]
    options: Mapping[str, Any]
    """As given. A stage of an analysis has the analysis's own job under `within`."""
    data: Dataset

    @property
    def command(self) -> str:
        return self.function.__name__.removeprefix("run_")

    @property
    def given(self) -> dict[str, Any]:
        """The options that differ from their defaults, without passwords."""
        defaults, given = self._defaults() | {"data": None}, {}
        for key in sorted(self.options.keys() - {"within"}, key=lambda key: (key != "data", key)):
            value = self.options[key]
            if not is_typable(value) or listed(value) not in ((), listed(defaults.get(key))):
                given[key] = redact(value) if isinstance(value, str) else value
        return given

    def run_name(self, title: str) -> str:
        """The user's own, or else the title with the table and the options that were given."""
        telling = self.given.keys() - _NOT_PARAMETERS - _PLACES - {"workers", "output"}
        flags = as_words({key: value for key, value in self.given.items() if key in telling})
        return self.options.get("run_name") or " ".join([f"{title} {self.data.name}", *flags])

    @property
    def parameters(self) -> dict[str, Any]:
        """Every option with its default, and the roles that the table's columns were given."""
        data, values = self.data, {"missing": "error", **self._defaults(), **self.options}
        kept = {key: values[key] for key in values if key not in _NOT_PARAMETERS | _PLACES}
        group = data.group or ("none" if data.units is None else data.group_noun)
        return kept | {"data": data.name, "label": data.label, "group": group}

    @property
    def tags(self) -> dict[str, str]:
        """For the job's run and for every run nested in it."""
        return {
            **dict(tag.split("=", 1) for tag in self._outermost.options.get("tag", ())),
            **({"accentsep.notice": self.data.notice} if self.data.notice else {}),
            "accentsep.command": self.command,
            "accentsep.data_sha256": self.data.fingerprint,
            runs.COMMAND_LINE_TAG: self._outermost.command_line[:8000],
            runs.SOURCE_TAG: f"accentsep {self._outermost.command}",
        }

    @property
    def command_line(self) -> str:
        """What repeats the job. If it was given objects, a Python call with `...` for each."""
        if all(map(is_typable, self.given.values())):
            return join(["accentsep", self.command, *as_words(self.given)])
        shown = {k: repr(jsonable(v)) if is_typable(v) else "..." for k, v in self.given.items()}
        return f"accentsep.run_{self.command}({', '.join(f'{k}={v}' for k, v in shown.items())})"

    @property
    def dataset(self) -> entities.DatasetInput:
        """The table as MLflow shows it. Of its content, only the names of columns and classes."""
        data, given = self.data, self._outermost.options.get("data", "demo")
        source: dict[str, Any] = {"tags": {"name": formats.builtin_name(given) or "in memory"}}
        if path := formats.user_path(given):
            source = {"uri": str(path.resolve())}
        columns = [*((name, "double") for name in data.features), (data.label, "string")]
        schema = {"mlflow_colspec": [{"name": name, "type": kind} for name, kind in columns]}
        profile = {"num_rows": len(data.y), "num_elements": data.X.size, "classes": data.classes}
        table = entities.Dataset(
            data.name,
            data.fingerprint[:12],
            "local" if path else "code",
            json.dumps(source),
            json.dumps(schema) if len(data.features) <= _MOST_LISTED_FEATURES else None,
            json.dumps(profile),
        )
        return entities.DatasetInput(table, [entities.InputTag("mlflow.data.context", "training")])

    def describe(self, store: Store, run: Run, params: Mapping[str, Any] | None = None) -> None:
        """Bring the run of a job that resumes up to date with this call."""
        name = self.options.get("run_name")
        runs.log(store, run, params, tags=self.tags | ({runs.NAME_TAG: name[:250]} if name else {}))
        runs.log_dataset(store, run, self.dataset)

    @property
    def _outermost(self) -> "Job":
        return self.options.get("within", self)

    def _defaults(self) -> dict[str, Any]:
        own = inspect.signature(inspect.unwrap(self.function)).parameters.values()
        return {each.name: each.default for each in own if each.default is not each.empty}


def run_tracked(job: Job) -> Any:
    """The run is made only once the result exists, so bad input leaves none behind."""
    store = Store(job.options.get("experiment"))
    store.experiment_id()
    started = runs.now()
    with disable_autologging():
        result = job.function(**{**job.options, "data": job.data})
    result.notice = job.data.notice or None
    summary = result.summary
    summary.params = job.parameters | summary.params
    name = job.run_name(job.command)
    result.run_id = runs.try_to_record(store, name, summary, job.tags, job.dataset, started=started)
    return result
