"""Studies as Optuna stores them.

A trial is written once, finished, in one line or transaction, and only by the process that owns
the study. So a kill leaves no trial running, and at most half a line to cut off.
"""

import uuid
import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta
from functools import cached_property
from pathlib import Path
from typing import Any

import optuna
from optuna.exceptions import ExperimentalWarning
from optuna.trial import FrozenTrial, TrialState, create_trial

from accentsep.data import Dataset
from accentsep.errors import InputError, StoreError
from accentsep.runtime.passwords import redact
from accentsep.runtime.serialise import from_record
from accentsep.search import backends, migrations
from accentsep.search.definition import Definition
from accentsep.search.space import SearchSpace
from accentsep.search.trials import Outcome, Trial

FORMAT_VERSION = 2
_ATTRIBUTE = "accentsep"
_TRIAL_ATTRIBUTES = (*vars(Outcome()), "run_id")
_STATES = {"complete": TrialState.COMPLETE, "pruned": TrialState.PRUNED, "failed": TrialState.FAIL}


def create_study(metrics: Sequence[str], **options: Any) -> optuna.Study:
    """A study that minimises these metrics, made without Optuna's announcement."""
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    try:
        return optuna.create_study(directions=["minimize"] * len(metrics), **options)
    finally:
        optuna.logging.set_verbosity(verbosity)


def to_optuna(
    trial: Trial, space: SearchSpace, metrics: Sequence[str], as_point: bool
) -> FrozenTrial:
    params, distributions = space.for_optuna(trial.params, as_point)
    return create_trial(
        state=_STATES[trial.state],
        values=[trial.metrics[name] for name in metrics] if trial.state == "complete" else None,
        params=params,
        distributions=distributions,
        intermediate_values=dict(enumerate(trial.by_fold)),
    )


class StoredStudy:
    def __init__(self, study: optuna.Study, where: str, data: Dataset | None = None) -> None:
        """Only a study that is given its `data` can be resumed."""
        self._study, self.name, self.where = study, study.study_name, redact(where)
        self.record: dict[str, Any] = study.user_attrs[_ATTRIBUTE]
        """The format version, an id, the definition, the table's source, and the budget."""
        if self.record["format_version"] > FORMAT_VERSION:
            raise InputError(f"study {self.name!r} is from a later accentsep; upgrade to open it")
        is_current = self.record["format_version"] == FORMAT_VERSION
        current = self.record if is_current else migrations.from_version_1(self.record, data)
        self.definition = Definition.from_record(current)

    @cached_property
    def trials(self) -> list[Trial]:
        """Those that accentsep wrote. Other programs' trials are left alone."""
        ours = [t for t in self._study.get_trials(deepcopy=False) if "metrics" in t.user_attrs]
        restore = self.definition.space.restore
        return [
            from_record(Trial, {**t.user_attrs, "number": number, "params": restore(t.params)})
            for number, t in enumerate(ours)
        ]

    def best_trial(self, has_run: Callable[[str | None], bool] = bool) -> Trial | None:
        """The best of the trials whose MLflow run still exists."""
        ranking = self.definition.objective.ranked(self.trials)
        return next((trial for trial in ranking if has_run(trial.run_id)), None)

    def progress(self, best: Trial | None) -> dict[str, Any]:
        """The counts of trials and the best one, as JSON."""
        objective, states = self.definition.objective, Counter(each.state for each in self.trials)
        return {
            "study": self.name,
            "storage": self.where,
            "objective": objective.name,
            "finished_trials": states["complete"] + states["pruned"],
            "pruned_trials": states["pruned"],
            "failed_trials": states["failed"],
            "n_trials": self.record.get("budget"),
            "best_value": best and objective.value(best),
            "best_params": best and best.fitted_params,
            "best_run_id": best and best.run_id,
        }

    def update(self, **changes: Any) -> None:
        if (record := self.record | changes) != self.record:
            with backends.reporting(self.where):
                self._study.set_user_attr(_ATTRIBUTE, record)
            self.record = record

    def append(self, trial: Trial, run_url: str | None = None) -> None:
        trials, definition = self.trials, self.definition
        stored = to_optuna(trial, definition.space, definition.objective.metrics, as_point=False)
        stored.user_attrs = {name: getattr(trial, name) for name in _TRIAL_ATTRIBUTES}
        stored.user_attrs |= {"run_url": run_url} if run_url else {}
        stored.datetime_start = datetime.now() - timedelta(seconds=trial.seconds + 1e-3)
        with backends.reporting(self.where):
            self._study.add_trial(stored)
        trials.append(trial)


@contextmanager
def own_study(
    name: str, home: Path, url: str | None, definition: Definition, data: Dataset
) -> Iterator[StoredStudy]:
    """Open a study, or create it from `definition`, and keep every other command off it."""
    with backends.owned(name, home, url) as (storage, where):
        with backends.reporting(where):
            metrics = definition.objective.metrics
            study = create_study(metrics, study_name=name, storage=storage, load_if_exists=True)
            if _ATTRIBUTE not in study.user_attrs:
                if study.trials or len(study.directions) != len(metrics):
                    raise InputError(f"study {name!r} is not accentsep's; choose another `study`")
                record = {"format_version": FORMAT_VERSION, "id": uuid.uuid4().hex}
                study.set_user_attr(_ATTRIBUTE, record | definition.to_record())
            if not study.metric_names and len(study.directions) == len(metrics):
                with warnings.catch_warnings(action="ignore", category=ExperimentalWarning):
                    study.set_metric_names([*metrics])
        yield StoredStudy(study, where, data)


def find_study(name: str, home: Path, url: str | None) -> StoredStudy | None:
    """The study of this name, without disturbing a command that is running it."""
    return next(iter(_read(url or backends.journal_path(home, name), name)), None)


def list_studies(home: Path, url: str | None) -> tuple[list[StoredStudy], list[str]]:
    """Every study that opens, and a line on each journal that does not."""
    if url:
        return _read(url), []
    studies, faults = [], []
    for journal in sorted((home / "studies").glob("*.journal")):
        try:
            studies += _read(journal)
        except (InputError, StoreError) as error:
            faults.append(str(error))
    return studies, faults


def _read(place: Path | str, name: str | None = None) -> list[StoredStudy]:
    with backends.reporting(str(place)):
        if (storage := backends.open_existing(place)) is None:
            return []
        names = [each for each in optuna.get_all_study_names(storage) if name in (None, each)]
        studies = [optuna.load_study(study_name=each, storage=storage) for each in names]
        return [StoredStudy(each, str(place)) for each in studies if _ATTRIBUTE in each.user_attrs]
