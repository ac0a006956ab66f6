"""Run a study up to its budget, recording each trial in MLflow and in Optuna."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from accentsep.data import Dataset
from accentsep.report.wording import approximation
from accentsep.runtime.console import note, progress
from accentsep.runtime.memory import require_memory
from accentsep.runtime.workers import worker_count
from accentsep.search import executors
from accentsep.search.loop import Submit, explore
from accentsep.search.proposer import Proposer
from accentsep.search.scoring import Task, trial_bytes
from accentsep.search.space import SearchSpace
from accentsep.search.storage import StoredStudy, own_study
from accentsep.search.trials import ranked
from accentsep.separability import require_exact_kernel
from accentsep.settings.study import DEFAULT_TRIALS, SearchSettings
from accentsep.spaces import landmarks_for
from accentsep.tracking import models, runs
from accentsep.tracking.store import Store
from accentsep.tracking.study import StudyRuns
from accentsep.validation.splits import make_folds, split_groups
from accentsep.workflows.result import Result
from accentsep.workflows.study_summary import summarise
from accentsep.workflows.tracked import data_tags, slug, with_notice
from accentsep.workflows.trial import run_trial


class Plan:
    """What the study is, settled and checked before anything is written."""

    def __init__(self, settings: SearchSettings, data: Dataset) -> None:
        self.settings, rows = settings, len(data.y)
        self.split = settings.split or ("rows" if data.groups is None else "groups")
        validation: dict[str, Any] = {}
        if settings.objective == "components":
            require_exact_kernel(rows)
            folds = []
        else:
            groups = split_groups(data, self.split)
            folds = make_folds(data.X, data.y, groups, settings.folds, settings.seed, data.classes)
            validation = {"split": self.split, "folds": len(folds)}
        self.task = Task(data, folds, settings.objective)
        self.space = SearchSpace.of(settings, self.task)
        self.definition = {
            "data": data.fingerprint,
            "objective": settings.objective,
            **validation,
            "seed": settings.seed,
            "sampler": settings.sampler,
            "prune": settings.prune or None,
            "grid_points": settings.grid_points if settings.sampler == "grid" else None,
            "landmarks": landmarks_for(rows) if settings.space == "kpca" else None,
            **self.space.describe(),
        }
        digest = hashlib.sha256(json.dumps(self.definition, sort_keys=True).encode()).hexdigest()
        self.name = settings.study or f"{slug(data.name)}-{digest[:8]}"
        self.bytes_each = trial_bytes(data, settings.space, self.space.most_components)
        if not settings.scheduler:
            remedy = "use fewer rows or components, or --space pca"
            require_memory(self.bytes_each, "one trial", remedy)


def conduct(plan: Plan, store: Store) -> Result:
    settings, data = plan.settings, plan.task.data
    for sentence in approximation(settings.space, len(data.y)):
        note(sentence)
    store.experiment_id()
    tags = data_tags("search", data)
    with (
        _executor(plan) as (submit, workers),
        own_study(
            plan.name, store.home, settings.storage, plan.definition, plan.space.fixed
        ) as study,
    ):
        shared = {"data": data.name, "seed": settings.seed}
        tracker = StudyRuns(store, plan.name, study.record["id"], bool(study.trials), tags, shared)
        with runs.running(store, tracker.parent):
            runs.log(store, tracker.parent, {**plan.definition, **shared, "study": plan.name})
            if recovered := tracker.recover(len(study.trials)):
                study.append(recovered, plan.space.distributions())
            proposer = Proposer(plan.space, settings, settings.objective, study.trials, workers)
            whole_grid = len(proposer.cells or ()) if settings.sampler == "grid" else None
            budget = settings.n_trials or whole_grid or DEFAULT_TRIALS
            study.update(data=data.name, notice=data.notice, budget=budget, run_id=tracker.run_id)
            _run_trials(plan, study, tracker, proposer, submit, budget)
            result = _conclude(plan, study, tracker, proposer)
    result.values["run_id"] = tracker.run_id
    runs.record_resumption(store, f"study {plan.name}", result, tags)
    return result


@contextmanager
def _executor(plan: Plan) -> Iterator[tuple[Submit, int]]:
    settings = plan.settings
    if settings.scheduler:
        executor = executors.cluster(run_trial, plan.task, settings.workers, settings.scheduler)
    else:
        workers = worker_count(settings.workers, plan.bytes_each)
        processes = worker_count(workers, 0, settings.work(len(plan.task.data.y)) / 5000)
        executor = executors.local(run_trial, plan.task, workers, processes or workers)
    with executor as ready:
        yield ready


def _run_trials(
    plan: Plan,
    study: StoredStudy,
    tracker: StudyRuns,
    proposer: Proposer,
    submit: Submit,
    budget: int,
) -> None:
    distributions = plan.space.distributions()
    total = max(budget, proposer.finished)
    with progress(None, "Trials", total=total, initial=proposer.finished, leave=False) as bar:
        for trial, files in explore(proposer, submit, budget, plan.settings.timeout):
            with runs.uninterrupted():
                trial.run_id = tracker.record(trial, files)
                study.append(trial, distributions)
            bar.update(trial.error is None)


def _conclude(plan: Plan, study: StoredStudy, tracker: StudyRuns, proposer: Proposer) -> Result:
    store, data = tracker.store, plan.task.data
    best_run_id = str(ranked(study.trials, study.objective)[0].run_id)
    result = summarise(study, plan.task, proposer.importances())
    model_uri = None
    if study.objective != "components":
        model_uri = models.log_model(store, best_run_id)
        result.findings.append(f"Study {plan.name}: the best model is {model_uri}.")
    result.values["model_uri"] = model_uri
    with_notice(result, data.notice)
    if tracker.summarised != len(study.trials):
        tracker.summarise(result, len(study.trials))
    if model_uri and (name := plan.settings.register_as):
        registered = models.register(store, model_uri, best_run_id, name)
        result.values["registered_uri"] = registered
        result.findings.append(f"Registered as {registered}.")
    return result
