"""Rank features greedily, and score the models along a ranking."""

import time
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from accentsep.audit.likeness import class_spread
from accentsep.data import Dataset
from accentsep.estimators.selection.parallel import map_jobs
from accentsep.estimators.selection.subsets import Candidate, Subset
from accentsep.runtime.console import progress

ZERO_LOSS = 1e-4
"""Losses below this count as zero, so that rounding error does not order them."""


class Curve(NamedTuple):
    """By feature count, summed over the scored rows."""

    losses: np.ndarray
    errors: np.ndarray
    unconverged: int = 0
    """Fits that stopped at the iteration limit."""
    seconds: float = 0.0
    """Processor time, where it was measured."""


def rank(
    subsets: Sequence[Subset], data: Dataset, size: int, workers: int | None
) -> tuple[list[int], Curve]:
    """The first `size` columns, by the loss summed over `subsets`. Constant ones come last.

    Of columns with equal losses, the first is the one whose variance the classes explain most.
    """
    X, y, ranking = data.X, data.y, list[int]()
    points, merit = [], 1 - class_spread(X, y)[0].var(axis=0) / X.var(axis=0).clip(1e-300)
    batch, varying = subsets[0].batch, np.ptp(X, axis=0) > 0
    for step in progress(range(size), "Features ranked", leave=False):
        left = np.setdiff1d(np.arange(len(varying)), ranking)
        left = left[varying[left]] if varying[left].any() else left[:1]
        chunks = [left[i : i + batch].tolist() for i in range(0, len(left), batch)]
        jobs = [(subset, chunk) for subset in subsets for chunk in chunks]
        later = len(subsets) * sum(range(len(varying) - size + 1, len(varying) - step)) // batch
        tried = [found for part in map_jobs(_try, jobs, workers, later=later) for found in part]
        losses = np.reshape([found.loss for found in tried], (len(subsets), -1)).sum(axis=0)
        tied = losses <= max(losses.min(), ZERO_LOSS)
        best = int(np.where(tied, merit[left], -np.inf).argmax())
        winners = tried[best :: len(left)]
        subsets = [
            subset.with_feature(winner) for subset, winner in zip(subsets, winners, strict=True)
        ]
        ranking.append(int(left[best]))
        points.append(_point(subsets, losses[best]))
    return ranking, _curve(points)


def curve_along(ranking: Sequence[int], subset: Subset) -> Curve:
    """The curve of one empty subset as it gains these features."""
    start, points = time.thread_time(), []
    for feature in ranking:
        (candidate,) = subset.candidates([feature])
        subset = subset.with_feature(candidate)
        points.append(_point([subset], candidate.loss))
    return _curve(points)._replace(seconds=time.thread_time() - start)


def total(curves: Sequence[Curve]) -> Curve:
    """One curve for all the folds."""
    return Curve._make(map(sum, zip(*curves, strict=True)))


def _try(job: tuple[Subset, list[int]]) -> list[Candidate]:
    return job[0].candidates(job[1])


def _point(subsets: Sequence[Subset], loss: float) -> tuple[float, int, int]:
    return loss, sum(s.errors for s in subsets), sum(not s.converged for s in subsets)


def _curve(points: Sequence[tuple[float, int, int]]) -> Curve:
    losses, errors, unconverged = zip(*points, strict=True)
    return Curve(np.array(losses), np.array(errors), sum(unconverged))
