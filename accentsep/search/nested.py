"""Nested cross-validation: tune a model on an outer fold's training rows alone, then test it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from accentsep.data import Dataset
from accentsep.errors import InputError
from accentsep.models.families import DEFAULT_FAMILY, families
from accentsep.models.parameters import Params
from accentsep.runtime.memory import require_memory
from accentsep.runtime.plugins import choose
from accentsep.runtime.workers import map_processes, worker_count
from accentsep.search.definition import Definition
from accentsep.search.loop import Wait, run_trials
from accentsep.search.objectives import Task, Thresholds, objectives
from accentsep.search.objectives.held_out import cross_validate, refit
from accentsep.search.sampler import Sampler
from accentsep.search.trials import Outcome, Trial, trial_table
from accentsep.validation.intervals import FEWEST_UNITS, HeldOut
from accentsep.validation.scores import predict_fold
from accentsep.validation.splits import Fold, make_folds, never_trained, sample_rows, split_groups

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


@dataclass
class OuterFold:
    """One model on one outer fold. Running it fills in the last three fields."""

    model: str
    split: str
    repeat: int
    number: int
    fold: Fold
    log_proba: np.ndarray = field(default_factory=lambda: np.empty(0))
    chosen: Params = field(default_factory=dict)
    trials: list[Trial] = field(default_factory=list)

    @property
    def place(self) -> dict[str, Any]:
        return {"split": self.split, "repeat": self.repeat, "fold": self.number}


@dataclass
class NestedScores:
    data: Dataset
    tuning: Tuning
    titles: dict[str, str]
    """What sentences call each model."""
    outer: list[OuterFold]

    @cached_property
    def held_out(self) -> dict[str, dict[str, HeldOut]]:
        """By split and model."""
        found: dict[str, dict[str, HeldOut]] = {}
        for split, model in dict.fromkeys((each.split, each.model) for each in self.outer):
            own = [each for each in self.outer if (each.split, each.model) == (split, model)]
            rows = np.concatenate([each.fold[1] for each in own])
            units = self.data.groups[rows] if self.resamples_groups(split) else rows  # type: ignore[index]
            log_proba, seed = (
                np.vstack([each.log_proba for each in own]),
                self.tuning.options["seed"],
            )
            found.setdefault(split, {})[model] = HeldOut(
                self.data.y[rows], log_proba, rows, units, seed
            )
        return found

    def resamples_groups(self, split: str) -> bool:
        """A score for new rows from the same one or two speakers can only resample rows."""
        groups = self.data.groups
        return groups is not None and (split == "groups" or len(np.unique(groups)) >= FEWEST_UNITS)

    def scores(self) -> dict[str, Any]:
        return {
            split: {model: each.values(self.data.classes) for model, each in models.items()}
            for split, models in self.held_out.items()
        }

    def comparisons(self) -> dict[str, Any]:
        return {
            split: {m: own[OURS].against(own[m]) for m in own if m != OURS} if OURS in own else {}
            for split, own in self.held_out.items()
        }

    def never_trained(self) -> dict[str, list[str]]:
        return {
            split: never_trained(
                self.data, [each.fold for each in self.outer if each.split == split]
            )
            for split in self.held_out
        }

    def inner_trials(self) -> pd.DataFrame:
        tables = [
            trial_table(each.trials).assign(**each.place) for each in self.outer if each.trials
        ]
        return pd.concat(tables).drop(columns="seconds") if tables else pd.DataFrame()


def evaluate(
    data: Dataset,
    splits: Mapping[str, list[list[Fold]]],
    models: Sequence[str],
    tuning: Tuning,
    workers: int | None,
) -> NestedScores:
    """Score `models`, or else all, on the outer folds of each repeat of each split."""
    baselines = {name: each.title for name, each in families().items() if name != DEFAULT_FAMILY}
    titles = {OURS: OURS, **dict(reversed(baselines.items())), MAJORITY: "majority class"}
    titles |= {"knn": f"{tuning.neighbours}-NN"} if tuning.neighbours else {}
    for model in models:
        choose("models", model, titles)
    outer = [
        OuterFold(model, split, repeat, number, fold)
        for split, repeats in splits.items()
        for repeat, folds in enumerate(repeats)
        for number, fold in enumerate(folds)
        for model in titles
        if model in (models or titles)
    ]
    scores = {k: v for k, v in objectives().items() if v.trains_model and len(v.metrics) == 1}
    task = Task(data, [outer[0].fold], choose("objective", tuning.options["objective"], scores))
    definition = Definition.of(tuning.options, data, task)
    bytes_each = definition.trial_bytes(data) + 32 * min(tuning.rows, len(data.y)) ** 2
    require_memory(bytes_each, "one outer fold", "use fewer rows, components or `tuning_rows`")
    searches = len(outer) // len(models or titles)
    seconds = definition.seconds(searches * tuning.n_trials, len(data.y))
    count = worker_count(workers, bytes_each, seconds)
    done = map_processes(partial(_predict, tuning, data), outer, count, "Outer folds")
    return NestedScores(data, tuning, titles, done)


def _predict(tuning: Tuning, data: Dataset, outer: OuterFold) -> OuterFold:
    def tune_and_predict(train: Dataset, X: np.ndarray) -> np.ndarray:
        if outer.model == MAJORITY:
            # By the whole table: of equal classes, the held-out one is the smallest in training.
            return np.tile(np.log(np.bincount(data.y) / len(data.y)), (len(X), 1))
        best = _tune(tuning, outer, train)
        return refit(best.params, best, train)[0].log_proba(X, train.classes)

    outer.log_proba = predict_fold(tune_and_predict, data, outer.fold)
    return outer


def _tune(tuning: Tuning, outer: OuterFold, train: Dataset) -> Trial:
    """The best trial: of accentsep's search, or of a baseline's whole grid."""
    task, options = _inner_task(tuning, outer, train), dict(tuning.options)
    if outer.model != OURS:
        options = {"objective": options["objective"], "models": outer.model, "sampler": "grid"}
        if "neighbours" in families()[outer.model].options:
            options["neighbours"] = tuning.neighbours
    seeds = np.random.SeedSequence([tuning.options["seed"], outer.repeat, outer.number])
    options["seed"] = int(seeds.generate_state(1)[0])
    sampler = Sampler(Definition.of(options, task.data, task))

    def submit(params: Params, thresholds: Thresholds) -> Wait:
        try:
            outcome, _ = cross_validate(task, params, thresholds)
        except (InputError, np.linalg.LinAlgError) as error:
            outcome = Outcome(error=str(error))
        return lambda timeout: (outcome, {})

    budget = tuning.n_trials if outer.model == OURS else len(sampler.cells or ())
    trials = [trial for trial, _ in run_trials(sampler, submit, budget)]
    best = task.objective.ranked(trials)[0]
    outer.chosen = {name: value for name, value in best.params.items() if name != "model"}
    outer.trials = trials if outer.model == OURS else []
    return best


def _inner_task(tuning: Tuning, outer: OuterFold, train: Dataset) -> Task:
    """Inner folds hold groups out whenever the outer ones do, and training has two or more."""
    seed = tuning.options["seed"]
    if len(train.y) > tuning.rows:
        train = train.take(sample_rows(train.y, tuning.rows, seed))
    groups = split_groups(train, outer.split)
    split = outer.split if groups is not None and np.ptp(groups) else "rows"
    most = max(2, np.bincount(train.y).max())
    folds = make_folds(train, min(tuning.folds, most), seed, split)
    return Task(train, folds, objectives()[tuning.options["objective"]])
