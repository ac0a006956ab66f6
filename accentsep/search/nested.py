"""Nested cross-validation: tune a model on an outer fold's training rows alone, then test it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from scipy.special import log_softmax
from sklearn.base import clone

from accentsep.data import Dataset
from accentsep.errors import InputError
from accentsep.models.families import DEFAULT_FAMILY, families
from accentsep.models.parameters import Params
from accentsep.models.pooling import pool
from accentsep.runtime.memory import require_memory
from accentsep.runtime.plugins import choose
from accentsep.runtime.workers import map_processes, worker_count
from accentsep.sampling import sample_rows
from accentsep.search.blending import choose_blend, fit_blend
from accentsep.search.definition import Definition, default_picks, make_task
from accentsep.search.loop import Wait, run_trials
from accentsep.search.objectives import Task, Thresholds, objectives
from accentsep.search.objectives.held_out import cross_validate
from accentsep.search.sampler import Sampler
from accentsep.search.trials import Outcome, Trial
from accentsep.validation.custom import CUSTOM
from accentsep.validation.narrowing import rank_feature_sets
from accentsep.validation.scores import LOG_FLOOR, predict_fold
from accentsep.validation.splits import Fold, make_folds, split_groups

OURS, MAJORITY = "accentsep", "majority"


@dataclass(frozen=True)
class Tuning:
    """How models are tuned inside each outer fold."""

    options: Mapping[str, Any]
    """Those of accentsep's search. A baseline takes only the objective and `neighbours`."""
    n_trials: int
    folds: int
    rows: int
    """Larger training sets are tuned on a sample of this size."""
    neighbours: int | None
    rivals: Mapping[str, Any]
    """The user's own scikit-learn estimators, which are fitted as they are."""


@dataclass
class OuterFold:
    """One model on one outer fold. Running it fills in the fields from `log_proba` on."""

    model: str
    split: str
    repeat: int
    number: int
    fold: Fold
    log_proba: np.ndarray = field(default_factory=lambda: np.empty(0))
    by_feature_set: dict[str, np.ndarray] = field(default_factory=dict)
    """`log_proba` of the blend of each feature set's trials alone."""
    chosen: list[Params] = field(default_factory=list)
    """The members of the model, each with its weight."""
    trials: list[Trial] = field(default_factory=list)

    @property
    def place(self) -> dict[str, Any]:
        return {"split": self.split, "repeat": self.repeat, "fold": self.number}


def model_titles(models: Sequence[str], tuning: Tuning) -> dict[str, str]:
    """What sentences call each model that is scored: `models` or else all, and the rivals."""
    baselines = {name: each.title for name, each in families().items() if name != DEFAULT_FAMILY}
    titles = {OURS: OURS, **dict(reversed(baselines.items())), MAJORITY: "majority class"}
    titles |= {"knn": f"{tuning.neighbours}-NN"} if tuning.neighbours else {}
    if taken := titles.keys() & tuning.rivals.keys():
        raise InputError(f"{taken.pop()!r} names one of accentsep's models; rename it in `rivals`")
    for model in models:
        choose("models", model, titles)
    chosen = {name: title for name, title in titles.items() if name in (models or titles)}
    return chosen | {name: name for name in tuning.rivals}


def predict_outer_folds(
    data: Dataset,
    splits: Mapping[str, list[list[Fold]]],
    models: Sequence[str],
    tuning: Tuning,
    workers: int | None,
    scheduler: str | None = None,
) -> list[OuterFold]:
    """Each model's predictions for the outer folds of each repeat of each split."""
    outer = [
        OuterFold(model, split, repeat, number, fold)
        for model in models
        for split, repeats in splits.items()
        for repeat, folds in enumerate(repeats)
        for number, fold in enumerate(folds)
    ]
    scores = {k: v for k, v in objectives().items() if v.trains_model and len(v.metrics) == 1}
    task = Task(data, [outer[0].fold], choose("objective", tuning.options["objective"], scores))
    definition = Definition.of(tuning.options, data, task)
    bytes_each = definition.trial_bytes(data) + 32 * min(tuning.rows, len(data.y)) ** 2
    if not scheduler:
        require_memory(bytes_each, "one outer fold", "use fewer rows, components or `tuning_rows`")
    seconds = definition.seconds(len(outer) * tuning.n_trials // 2, len(data.y))
    count = worker_count(workers, bytes_each, seconds)
    return map_processes(partial(_predict, tuning, data), outer, count, "Models tested", scheduler)


def _predict(tuning: Tuning, data: Dataset, outer: OuterFold) -> OuterFold:
    def fit_and_predict(train: Dataset, X: np.ndarray) -> np.ndarray:
        if outer.model == MAJORITY:
            # By the whole table: of equal classes, the held-out one is the smallest in training.
            return np.tile(np.log(np.bincount(data.y) / len(data.y)), (len(X), 1))
        if outer.model in tuning.rivals:
            return _rival_log_proba(outer.model, tuning.rivals[outer.model], train, X)
        if outer.model != OURS and train.feature_sets:
            best = rank_feature_sets(train)[0]
            train, X = train.select(best), X.take(train.feature_sets[best], axis=1)
        return _tune_and_predict(tuning, outer, train, X)

    outer.log_proba = predict_fold(fit_and_predict, data, outer.fold)
    return outer


def _tune_and_predict(
    tuning: Tuning, outer: OuterFold, train: Dataset, X: np.ndarray
) -> np.ndarray:
    """accentsep's search and blend, or the best cell of a baseline's whole grid."""
    options, is_ours = dict(tuning.options), outer.model == OURS
    options["blend"] = options.get("blend") or default_picks(len(train.y))
    if not is_ours:
        options = {
            "objective": options["objective"],
            "models": outer.model,
            "sampler": "grid",
            "blend": 1,
        }
        if "neighbours" in families()[outer.model].options:
            options["neighbours"] = tuning.neighbours
    seeds = np.random.SeedSequence([tuning.options["seed"], outer.repeat, outer.number])
    options["seed"] = int(seeds.generate_state(1)[0])
    task = _inner_task(tuning, outer.split, train, options)
    definition, held_out = Definition.of(options, task.data, task), []

    def submit(params: Params, thresholds: Thresholds) -> Wait:
        try:
            outcome, probabilities = cross_validate(task, params, thresholds)
        except (InputError, np.linalg.LinAlgError) as error:
            outcome, probabilities = Outcome(error=str(error)), None
        held_out.append(probabilities)
        return lambda timeout: (outcome, {})

    sampler = Sampler(definition)
    budget = tuning.n_trials if is_ours else len(sampler.cells or ())
    trials = [trial for trial, _ in run_trials(sampler, submit, budget)]
    predicted: dict[int, np.ndarray] = {}

    def blend(candidates: list[Trial]) -> tuple[list[Params], np.ndarray]:
        members = choose_blend(task, candidates, definition.picks, lambda t: held_out[t.number])
        for member in (each for each in members if each.trial.number not in predicted):
            model = fit_blend(task, [member], train)
            own = model.select(X, train.features)
            predicted[member.trial.number] = model.log_proba(own, train.classes)
        log_proba = pool(((weight, predicted[t.number]) for t, weight in members), task.calibrates)
        return [{**t.params, "weight": weight} for t, weight in members], log_proba

    for name in task.data.feature_sets:
        if own := [t for t in task.objective.ranked(trials) if t.params["feature_set"] == name]:
            outer.by_feature_set[name] = blend(own)[1]
    outer.trials = trials if is_ours else []
    outer.chosen, log_proba = blend(trials)
    return log_proba


def _inner_task(tuning: Tuning, split: str, train: Dataset, options: Mapping[str, Any]) -> Task:
    """Inner folds hold groups out whenever the outer ones may, and training has two or more."""
    seed, split = tuning.options["seed"], train.splits[-1] if split == CUSTOM else split
    if len(train.y) > tuning.rows:
        train = train.take(sample_rows(train.y, tuning.rows, seed))
    groups = split_groups(train, split)
    split = split if groups is not None and np.ptp(groups) else "rows"
    folds = make_folds(train, min(tuning.folds, max(2, np.bincount(train.y).max())), seed, split)
    return make_task(
        {**options, "split": split, "calibrate": not options.get("no_calibration")}, train, folds
    )


def _rival_log_proba(name: str, estimator: Any, train: Dataset, X: np.ndarray) -> np.ndarray:
    try:
        fitted = clone(estimator).fit(train.frame(), train.y)
        rows, known = train.frame(X), np.unique(train.y)
        if hasattr(fitted, "predict_proba"):
            own = np.log(np.maximum(fitted.predict_proba(rows), np.exp(LOG_FLOOR)))
        elif hasattr(fitted, "decision_function"):
            scores = fitted.decision_function(rows)
            own = log_softmax(scores if scores.ndim > 1 else scores[:, None] * [0, 1], axis=1)
        else:
            own = np.where(fitted.predict(rows)[:, None] == known, 0, LOG_FLOOR)
    except Exception as error:
        raise InputError(f"the rival {name!r} failed: {type(error).__name__}: {error}") from error
    log_proba = np.full((len(X), len(train.classes)), -np.inf)
    log_proba[:, known] = own
    return log_proba
