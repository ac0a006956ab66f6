"""A study in MLflow: one parent run, and a child for each trial.

A trial is written to MLflow first and to Optuna second. After a kill between the two, `recover`
returns a finished run's trial for Optuna to store, and deletes an unfinished run.
"""

import json
import math
from collections.abc import Mapping
from dataclasses import asdict

from mlflow.entities import Run

from accentsep.errors import InputError
from accentsep.options import TableOptions
from accentsep.report.summary import Summary
from accentsep.runtime.serialise import from_record
from accentsep.search.objectives import objectives
from accentsep.search.storage import StoredStudy
from accentsep.search.trials import Trial
from accentsep.tracking import links, runs
from accentsep.tracking.jobs import Job
from accentsep.tracking.store import STUDY_TAG, Store

_TRIAL_TAG = "accentsep.trial"
_RECORD_TAG = "accentsep.trial_record"
_SUMMARY_TAG = "accentsep.summarised_trials"
_MODEL_TAG = "accentsep.model_uri"
BLEND_TAG = "accentsep.blend"
"""On a parent that holds the weights of a blend: its members."""
_BEST_TAG = "accentsep.best_run_id"
_SCORES = ("cv_error", "cv_brier")


class RunsDeleted(InputError):
    """A study cannot go on, because the MLflow runs that it needs are gone."""


def summarised_trials(parent: Run | None) -> int:
    """How many trials the summary in a study's parent run covers."""
    return int(parent.data.tags.get(_SUMMARY_TAG, 0)) if parent else 0


def weights_run_id(store: Store, run: Run) -> str:
    """The run itself; but for a study without a blend, its best trial that is not deleted."""
    best = None if BLEND_TAG in run.data.tags else run.data.tags.get(_BEST_TAG)
    if not best or store.has_run(best):
        return best or run.info.run_id
    finished = runs.children(store, run, "attributes.status = 'FINISHED'")
    ranking = objectives()[run.data.params["objective"]].ranked([*map(_trial_of, finished)])
    return str(ranking[0].run_id) if ranking else run.info.run_id


def _trial_of(run: Run) -> Trial:
    return from_record(Trial, json.loads(run.data.tags[_RECORD_TAG]) | {"run_id": run.info.run_id})


def find_parent(store: Store, study: StoredStudy) -> Run | None:
    """The study's run; None if it has none yet."""
    found = store.find(None, f"tags.`{STUDY_TAG}` = '{study.record['id']}'", deleted=True)
    if not found and study.trials:
        raise RunsDeleted(
            f"the runs of study {study.name!r} are not in this tracking store; "
            "set MLFLOW_TRACKING_URI to the one that has them, or choose another `study`"
        )
    if not found:
        return None
    runs.require_known_format(parent := found[0])
    with store.reporting():
        store.require_active(parent.info.experiment_id)
    if parent.info.lifecycle_stage != "active":
        raise RunsDeleted(
            f"the run of study {study.name!r} was deleted; choose another `study`, "
            f"or restore it with: mlflow runs restore --run-id {parent.info.run_id}"
        )
    return parent


def show_trials(store: Store, study: StoredStudy, parent: Run) -> str:
    """The page of the study's trials: best first, with their scores and what was searched."""
    objective, searched = study.definition.objective, study.definition.space.searched.values()
    scores = [*objective.metrics, *(_SCORES if objective.trains_model else ())]
    numbers = [each.name for each in searched if not any(isinstance(c, str) for c in each.choices)]
    words = [each.name for each in searched if each.name not in numbers]
    links.save_study_view(
        store, parent, study.name, *([*dict.fromkeys(names)] for names in (scores, words, numbers))
    )
    return links.study_page(store, parent.info.experiment_id, parent.info.run_id)


class StudyRuns:
    def __init__(self, store: Store, study: StoredStudy, job: Job) -> None:
        """Find the study's parent run, or start it."""
        self.store, self._name, self.dataset = store, study.name, job.dataset.dataset
        seed = study.definition.settings["seed"]
        self._params = {"study": study.name, "data": job.data.name, "seed": seed}
        self._tags = {**job.tags, "accentsep.study": study.name}
        tags = {**self._tags, STUDY_TAG: study.record["id"]}
        self.parent = find_parent(store, study) or runs.start(store, f"study {study.name}", tags)
        self.run_id: str = self.parent.info.run_id
        self.page = show_trials(store, study, self.parent)
        reading = {k: v for k, v in job.parameters.items() if k in TableOptions.__annotations__}
        job.describe(store, self.parent, reading | study.definition.describe() | self._params)

    def trial_page(self, run_id: str) -> str:
        return links.page(self.store, self.parent.info.experiment_id, run_id)

    def recover(self, number: int) -> Trial | None:
        """Delete unfinished runs. Return trial `number` if MLflow has it, since Optuna does not."""
        for run in runs.children(self.store, self.parent, "attributes.status = 'RUNNING'"):
            runs.discard(self.store, run)
        for run in runs.children(self.store, self.parent, f"tags.`{_TRIAL_TAG}` = '{number}'"):
            if run.info.status == "KILLED":
                runs.discard(self.store, run)
            else:
                return _trial_of(run)
        return None

    def record(self, trial: Trial, files: Mapping[str, bytes]) -> str:
        """Write a trial's run, and return its id."""
        words = trial.abbreviate()
        outcome = {
            "complete": "Its held-out scores choose among trials; they are not expected accuracy.",
            "pruned": "Pruned: it was worse than most trials on the first folds.",
            "failed": f"Failed: {trial.error}",
        }[trial.state]
        note = f"Trial {trial.number} of study {self._name}: {words}. {outcome}"
        tags = {
            **self._tags,
            _TRIAL_TAG: str(trial.number),
            _RECORD_TAG: json.dumps(asdict(trial)),
            runs.NOTE_TAG: f"{runs.markdown([note])}\n\n[Compare the trials]({self.page})",
        }
        # MLflow sorts and filters parameters as text, so the numeric ones are metrics as well.
        numbers = {k: v for k, v in trial.fitted_params.items() if isinstance(v, int | float)}
        if "gamma" in numbers:
            numbers["log10_gamma"] = math.log10(numbers["gamma"])
        ended = runs.now()
        started = ended - int(1000 * trial.seconds)
        name = f"trial {trial.number} of {self._name}: {words}"
        run = runs.start(self.store, name, tags, self.parent, started)
        # The comparison view opens on the metric that was logged first.
        metrics = {**trial.metrics, **numbers, "trial": trial.number}
        runs.log(self.store, run, {**self._params, **trial.fitted_params}, metrics)
        runs.log_files(self.store, run, files)
        runs.end(self.store, run, "FAILED" if trial.error else "FINISHED", ended)
        return run.info.run_id

    def summarise(self, summary: Summary, trials: int, best: str, model: str | None) -> None:
        """Bring the parent up to date. Its curves gain only the steps that they lack."""
        tags = dict(self._tags)
        runs.record_resumption(self.store, f"study {tags.pop('accentsep.study')}", summary, tags)
        logged = [self.parent.data.tags.get(tag) for tag in (_BEST_TAG, _MODEL_TAG)]
        covered = summarised_trials(self.parent)
        pages = (
            f"[Compare the trials]({self.page})",
            f"[Open the best trial]({self.trial_page(best)})",
        )
        description = runs.description(summary.findings, tags, *pages)
        if trials == covered and logged == [best, model]:
            runs.log(self.store, self.parent, tags=description)
            return
        curves = {
            key: {step: value for step, value in curve.items() if step >= covered}
            for key, curve in summary.curves.items()
        }
        tags = {
            _SUMMARY_TAG: str(trials),
            _BEST_TAG: best,
            **description,
            **({_MODEL_TAG: model} if model else {}),
        }
        runs.log_files(self.store, self.parent, summary.artifacts())
        runs.log(self.store, self.parent, metrics=summary.metrics, curves=curves)
        runs.log(self.store, self.parent, tags=tags)
