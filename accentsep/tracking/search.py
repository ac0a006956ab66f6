"""Run a study up to its budget, recording each trial in MLflow and in Optuna."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np
from mlflow.utils.autologging_utils import disable_autologging

from accentsep.data import Dataset
from accentsep.models.model import WEIGHTS
from accentsep.models.pooling import pool
from accentsep.report.wording import approximation
from accentsep.result import jsonable
from accentsep.runtime.console import count, listing, note, progress
from accentsep.runtime.memory import require_memory
from accentsep.runtime.shell import as_words, join
from accentsep.runtime.workers import warm_up, worker_count
from accentsep.search import executors
from accentsep.search.blending import MOST_CANDIDATES, Member, choose_blend, fit_blend
from accentsep.search.definition import Definition, contradiction, make_task
from accentsep.search.loop import Submit, run_trials
from accentsep.search.objectives import Task
from accentsep.search.objectives.held_out import HELD_OUT
from accentsep.search.sampler import Sampler
from accentsep.search.sources import Source
from accentsep.search.storage import StoredStudy, own_study
from accentsep.tracking import links, models, runs
from accentsep.tracking.jobs import Job
from accentsep.tracking.store import Store
from accentsep.tracking.study import BLEND_TAG, StudyRuns
from accentsep.validation.scores import Scores, score

DEFAULT_TRIALS = 60
_FOR_ONE_CALL = ("data", "timeout", "workers", "scheduler", "storage", "register_as", "run_name")
"""The options that a study does not remember."""


@dataclass(frozen=True)
class Session:
    """What may differ between the commands that work on one study."""

    is_named: bool
    """Whether the command named the study, which then keeps its budget unless one is given."""
    n_trials: int | None
    timeout: float | None
    workers: int | None
    scheduler: str | None
    storage: str | None
    job: Job


@dataclass(frozen=True)
class OpenStudy:
    stored: StoredStudy
    task: Task
    sampler: Sampler
    runs: StudyRuns


@contextmanager
def run_study(
    name: str, definition: Definition, data: Dataset, source: Source, session: Session
) -> Iterator[OpenStudy]:
    """Run the trials. The block then sums them up, while the study is still this process's own."""
    task = make_task(definition.settings, data)
    with _executor(definition, task, session) as (submit, workers):
        store = Store(session.job.options.get("experiment"))
        store.experiment_id()
        with own_study(name, store.home, session.storage, definition, data) as study:
            if study.definition.describe() != definition.describe():
                raise contradiction(name, "other settings, while this command waited for it")
            budget = _budget(study, session)
            earlier, given = study.record.get("options", {}), session.job.given
            own = {key: jsonable(given[key]) for key in given if key not in _FOR_ONE_CALL}
            options = {**session.job.options, **earlier, **given, "study": name, "n_trials": budget}
            tracker = StudyRuns(store, study, replace(session.job, options=options))
            address = links.address(store)
            with runs.running(store, tracker.parent):
                _restore(study, tracker)
                sampler = Sampler(study.definition, study.trials, workers)
                study.update(
                    data=data.name,
                    source=source.to_record(store.home.parent, data),
                    notice=data.notice,
                    budget=budget,
                    options=earlier | own,
                    run_id=tracker.run_id,
                )
                done = sampler.finished
                with progress(
                    None, "Trials", total=max(budget, done), initial=done, leave=False
                ) as bar:
                    for trial, files in run_trials(sampler, submit, budget, session.timeout):
                        with runs.uninterrupted():
                            trial.run_id = tracker.record(trial, files)
                            study.append(
                                trial, address and f"{address}/{tracker.trial_page(trial.run_id)}"
                            )
                        bar.update(trial.error is None)
                yield OpenStudy(study, task, sampler, tracker)


def _budget(study: StoredStudy, session: Session) -> int:
    points = study.definition.settings["grid_points"]
    grid = len(study.definition.space.cells(points) or ()) if points else None
    earlier = study.record.get("budget") if session.is_named else None
    return session.n_trials or grid or earlier or DEFAULT_TRIALS


def invite(study: OpenStudy) -> tuple[str | None, str]:
    """The address of the study's trials if the UI has one, and a sentence on how to get there."""
    served = links.served_at(store := study.runs.store)
    address = served or links.address(store)
    url = address and f"{address}/{study.runs.page}"
    if served:
        return url, f"Compare its trials in MLflow: {url}"
    where = study.stored.where
    options = {"study": study.stored.name} | ({"storage": where} if "://" in where else {})
    command = join(["accentsep", "ui", *as_words(options)])
    link = f"\nand open {url}" if url else ""
    return url, f"To compare its trials in MLflow, run: {command}{link}"


def log_study_model(study: OpenStudy) -> tuple[list[Member], str, str]:
    """The members of the study's model, the run that holds its weights, and its MLflow URI."""
    store, task, parent = study.runs.store, study.task, study.runs.parent
    picks, best = study.stored.definition.picks, study.stored.best_trial(store.has_run)
    trials = task.objective.ranked(study.stored.trials)[:MOST_CANDIDATES] if picks > 1 else [best]
    listed = ", ".join(f"'{trial.run_id}'" for trial in trials)  # type: ignore[union-attr]
    found = store.find([parent.info.experiment_id], f"attributes.run_id IN ({listed})")
    probabilities = {
        run.info.run_id: np.load(io.BytesIO(content))["probabilities"]
        for run in found
        if picks > 1 and (content := runs.read_file(store, run, HELD_OUT))
    }
    members = choose_blend(task, trials, picks, lambda t: probabilities.get(t.run_id))  # type: ignore[arg-type]
    is_refitted = picks > 1 or "kernel_rows" in members[0].trial.params
    run_id = parent.info.run_id if is_refitted else str(members[0].trial.run_id)
    recipe = ", ".join(f"{weight:.3f} x trial {trial.number}" for trial, weight in members)
    if is_refitted and parent.data.tags.get(BLEND_TAG) != recipe:
        with disable_autologging():
            weights = fit_blend(task, members, task.data).to_bytes()
        runs.log_files(store, parent, {WEIGHTS: weights})
        runs.log(store, parent, tags={BLEND_TAG: recipe})
    return members, run_id, models.log_model(store, run_id, _card(study, members, probabilities))


def _card(study: OpenStudy, members: list[Member], held_out: dict[str, np.ndarray]) -> models.Card:
    data, name, first = study.task.data, study.stored.name, members[0].trial
    scores = {k: first.metrics[f"cv_{k}"] for k in Scores._fields if f"cv_{k}" in first.metrics}
    if len(members) > 1:
        logs = [(w, np.log(np.maximum(held_out[str(t.run_id)], 1e-30))) for t, w in members]
        scores = score(data.y, pool(logs, study.task.calibrates))._asdict()
    parts = [f"trial {t.number} ({t.abbreviate()}), weight {weight:.2f}" for t, weight in members]
    caution = "Its scores flatter it, since the same folds chose it"
    if any("kernel_rows" in trial.params for trial, _ in members):
        caution = "Its scores are of kernels on a sample of the rows, and only rank the trials"
    description = [
        f"Tells apart {listing(data.classes, 20)} from {count(len(data.features), 'feature')}. "
        f"Study {name} fitted it to the {count(len(data.y), 'row')} of {data.name}.",
        *([f"Its cross-validated error is {scores['error']:.1%}."] if "error" in scores else []),
        f"{caution}: accentsep evaluate gives the accuracy to expect.",
        f"It is made of: {listing(parts, 15, '; ')}.",
        *filter(None, [data.notice]),
    ]
    kind = f"blend-of-{len(members)}" if len(members) > 1 else f"trial-{first.number}"
    known = {f"model_cv_{key}": value for key, value in scores.items()}
    return models.Card(f"{name}-{kind}", description, known, study.runs.dataset)


@contextmanager
def _executor(definition: Definition, task: Task, session: Session) -> Iterator[tuple[Submit, int]]:
    """The trials depend on the count that this gives, however few processes a short study gets."""
    rows = len(task.data.y)
    for sentence in approximation("kpca" if definition.settings["landmarks"] else "", rows):
        note(sentence)
    if session.scheduler:
        with executors.cluster(task, session.scheduler) as (submit, threads):
            yield submit, session.workers or threads
        return
    bytes_each = definition.trial_bytes(task.data)
    require_memory(bytes_each, "one trial", "use fewer rows or components, or `space='pca'`")
    workers = worker_count(session.workers, bytes_each)
    seconds = definition.seconds(session.n_trials or DEFAULT_TRIALS, rows)
    warm_up(processes := worker_count(workers, seconds=seconds), type(task.objective).__module__)
    with executors.local(task, processes) as submit:
        yield submit, workers


def _restore(study: StoredStudy, tracker: StudyRuns) -> None:
    """Copy to Optuna the trials that only MLflow has: one after a kill, more after damage."""
    known = len(study.trials)
    while trial := tracker.recover(len(study.trials)):
        study.append(trial)
    if (restored := len(study.trials) - known) > 1:
        note(f"{study.where} lacked {count(restored, 'trial')}, which were restored from MLflow.")
