"""All that `select` measures for one covariance variant."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from sklearn.base import clone

from accentsep.data.dataset import Dataset
from accentsep.errors import InputError
from accentsep.estimators.gaussian import GaussianClassifier
from accentsep.estimators.selection import exhaustive
from accentsep.estimators.selection.exhaustive import Best
from accentsep.estimators.selection.forward import SEPARATED, Curve, follow, rank, total
from accentsep.estimators.selection.pace import Pace
from accentsep.estimators.selection.subsets import Subset, empty_subset
from accentsep.settings.gaussian import SelectSettings
from accentsep.validation.splits import Fold

MAX_NESTED_CELLS = 3e8
"""Rows x classes x candidates up to which the ranking is redone inside each fold."""


class Curves(NamedTuple):
    train: Curve
    held_out: Curve | None


@dataclass
class Survey:
    """Built at once, so that bad input is refused before any long work; `run` fills it in."""

    settings: SelectSettings
    classifier: GaussianClassifier
    data: Dataset
    folds: list[Fold]
    ranking: list[int] = field(default_factory=list)
    curves: dict[str, Curves] = field(default_factory=dict)
    """By method, along the ranking."""
    nested: Curve | None = None
    """Held out, with the ranking redone without the held-out rows."""
    best: list[Best] = field(default_factory=list)
    """By size, from exhaustive search."""
    not_held_out: str = ""
    """Why the folds could not be fitted."""

    def __post_init__(self) -> None:
        settings, d = self.settings, len(self.data.features)
        self.size = min(settings.max_features or d, d)
        methods = dict.fromkeys([settings.method, *settings.compare])
        self._classifiers: dict[str, GaussianClassifier] = {
            m: clone(self.classifier).set_params(method=m) for m in methods
        }
        self._whole: dict[str, Subset] = {method: self._empty(method, None) for method in methods}
        self._criterion = [self._whole[settings.method]]
        if settings.criterion == "cv":
            self._criterion = [self._empty(settings.method, fold) for fold in self.folds]
        if settings.verify is None:
            self._depth = exhaustive.cheap_depth(self._criterion, d, self.size)
        else:
            self._depth = min(settings.verify, self.size)
            exhaustive.check_depth(self._criterion, d, self._depth)

    @property
    def main(self) -> Curves:
        return self.curves[self.settings.method]

    @property
    def gaps(self) -> np.ndarray:
        """By size, how far the ranking's loss is above the best subset's."""
        return self.criterion.losses[: len(self.best)] - [best.loss for best in self.best]

    def names(self, columns: Sequence[int]) -> list[str]:
        return [self.data.features[column] for column in columns]

    def run(self, pace: Pace) -> None:
        self.ranking, self.criterion = self._rank(self._criterion, pace)
        jobs = [(subset, self.ranking) for subset in self._whole.values()]
        trains = pace.map(_follow, jobs, len(jobs) * len(self.folds), "Training along the ranking")
        held_out: Sequence[Curve | None] = [None] * len(trains)
        try:
            if self.folds:
                held_out = self._held_out(pace)
                self.nested = self._nested(pace)
        except InputError as error:
            self.not_held_out = str(error)
        self.curves = dict(zip(self._whole, map(Curves, trains, held_out), strict=True))
        if self._depth > 1:
            found = exhaustive.best_subsets(
                self._criterion, self.data.X.shape[1], self._depth, pace
            )
            self.best = [self._better(best) for best in found]

    def _empty(self, method: str, fold: Fold | None) -> Subset:
        data = self.data
        return empty_subset(
            self._classifiers[method], data.X, data.y, data.classes, self.size, fold
        )

    def _rank(self, subsets: list[Subset], pace: Pace) -> tuple[list[int], Curve]:
        return rank(subsets, np.ptp(self.data.X, axis=0) > 0, self.size, pace)

    def _held_out(self, pace: Pace) -> list[Curve]:
        known = [self.criterion] if self.settings.criterion == "cv" else []
        methods = list(self._whole)[len(known) :]
        jobs = [(self._empty(m, fold), self.ranking) for fold in self.folds for m in methods]
        curves = pace.map(_follow, jobs, title="Scoring held-out rows")
        return known + [total(curves[i :: len(methods)]) for i in range(len(methods))]

    def _nested(self, pace: Pace) -> Curve | None:
        data, by_cv = self.data, self.settings.criterion == "cv"
        cells = data.X.size * len(data.classes) * self.size
        if self.settings.method != "generative" or cells > MAX_NESTED_CELLS:
            return None
        curves = []
        for outer in self.folds:
            train = outer[0]
            others = [fold for fold in self.folds if fold is not outer]
            inner = [(np.intersect1d(train, a), np.intersect1d(train, b)) for a, b in others]
            if by_cv and any(len(np.unique(data.y[rows])) < 2 for rows, _ in inner):
                return None
            part = data.take(train)
            subsets = (
                [self._empty("generative", fold) for fold in inner]
                if by_cv
                else [empty_subset(self.classifier, part.X, part.y, data.classes, self.size)]
            )
            curves.append(follow(self._empty("generative", outer), self._rank(subsets, pace)[0]))
        return total(curves)

    def _better(self, best: Best) -> Best:
        """The ranking's own subset if it is the same or as good: the order may affect a fit."""
        size = len(best.columns)
        own = Best(float(self.criterion.losses[size - 1]), tuple(sorted(self.ranking[:size])))
        return own if own.columns == best.columns or own.loss <= best.loss + SEPARATED else best


def _follow(job: tuple[Subset, list[int]]) -> Curve:
    return follow(*job)
