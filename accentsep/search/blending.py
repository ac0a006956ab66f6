"""Choosing a study's model: a weighted mean of the trials whose errors offset one another."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from accentsep.data import Dataset
from accentsep.models.families import family_of
from accentsep.models.model import Model
from accentsep.search.objectives import Task
from accentsep.search.objectives.held_out import refit
from accentsep.search.trials import Trial

MOST_CANDIDATES = 100


class Member(NamedTuple):
    trial: Trial
    weight: float


def choose_blend(
    task: Task, trials: Sequence[Trial], picks: int, held_out: Callable[[Trial], np.ndarray | None]
) -> list[Member]:
    """Pick `picks` times, with replacement, the trial that most lowers their average's Brier score.

    `held_out` gives a trial's held-out probabilities, or None if they are gone. The heaviest member
    comes first.
    """
    ranking = task.objective.ranked(trials)[:MOST_CANDIDATES]
    known = [(t, p) for t in ranking if (p := held_out(t)) is not None] if picks > 1 else []
    if not known:
        return [Member(ranking[0], 1.0)]
    y, n_classes = task.data.y, len(task.data.classes)
    weights = 1 / np.bincount(y)[y] if task.objective.is_balanced else np.ones(len(y))
    scale, truth = np.sqrt(weights / weights.sum())[:, None], y[:, None] == np.arange(n_classes)
    residuals = np.array([((p - truth) * scale).ravel() for _, p in known])
    products = residuals @ residuals.T
    curved = np.array([not family_of(t.params).is_linear(t.params) for t, _ in known])
    # A ridge on curved models' weights, about the scores' standard error, shares the weights among
    # near equals, and leaves more to linear models when the speakers are few.
    products += np.diag(curved) * products.diagonal().min() / np.sqrt(task.units)
    counts = np.zeros(len(known))
    for _ in range(picks):
        added = 2 * products @ counts + products.diagonal()
        counts[added.round(12).argmin()] += 1
    order = np.argsort(-counts, kind="stable")
    return [Member(known[i][0], float(counts[i] / picks)) for i in order if counts[i]]


def fit_blend(task: Task, members: Sequence[Member], data: Dataset) -> Model:
    """The members fitted on `data`, of which the task's table may be a sample."""
    models = [(weight, refit(task, trial.params, trial, data)[0]) for trial, weight in members]
    return Model.blend(models, data.features) if len(models) > 1 else models[0][1]
