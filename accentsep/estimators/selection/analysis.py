"""A ranking with its checks: held-out curves, other training methods and exhaustive search."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple, Self

import numpy as np
from sklearn.base import clone

from accentsep.choices import Criterion
from accentsep.data.dataset import Dataset
from accentsep.errors import InputError
from accentsep.estimators.gaussian import GaussianClassifier
from accentsep.estimators.selection import exhaustive
from accentsep.estimators.selection.exhaustive import Best
from accentsep.estimators.selection.forward import ZERO_LOSS, Curve, curve_along, rank, total
from accentsep.estimators.selection.parallel import map_jobs
from accentsep.estimators.selection.subsets import Subset, empty_subset
from accentsep.runtime.threads import one_thread
from accentsep.validation.splits import Fold, make_folds

MAX_NESTED_CELLS = 3e8
"""Rows x classes x candidates up to which the ranking is redone inside each fold."""


class Curves(NamedTuple):
    train: Curve
    held_out: Curve | None


class RankingAnalysis:
    """Making one checks the input, so that it is refused before any long work; `run` does it."""

    ranking: list[int]
    criterion: Curve
    """The loss that the features were ranked by."""
    curves: dict[str, Curves]
    """By method, along the ranking."""
    nested: Curve | None = None
    """Held out, with the ranking redone without the held-out rows."""
    best: Sequence[Best] = ()
    """By size, from exhaustive search."""
    fold_failure = ""
    """Why cross-validation was impossible, if it was."""

    @one_thread()
    def __init__(
        self,
        data: Dataset,
        classifier: GaussianClassifier,
        criterion: Criterion,
        max_features: int | None,
        folds: int,
        workers: int | None,
        random_state: int,
        compare: Sequence[str] = (),
        verify: int | None = 0,
    ) -> None:
        self.data, self.classifier, self.verify, self.workers = data, classifier, verify, workers
        self.by_cv, method, d = criterion == "cv", classifier.method, data.X.shape[1]
        self.size = min(max_features or d, d)
        try:
            self.folds = make_folds(data, folds, random_state)
        except InputError as error:
            if self.by_cv:
                raise
            self.folds, self.fold_failure = [], str(error)
        self._whole = {name: self._empty(name) for name in dict.fromkeys([method, *compare])}
        self._scoring = [self._whole[method]]
        if self.by_cv:
            self._scoring = [self._empty(method, fold) for fold in self.folds]
        self._depth = exhaustive.search_depth(self._scoring, d, self.size, verify)

    @property
    def main(self) -> Curves:
        return self.curves[self.classifier.method]

    @property
    def gaps(self) -> np.ndarray:
        """By size, how far the ranking's loss is above the best subset's."""
        return self.criterion.losses[: len(self.best)] - [best.loss for best in self.best]

    def names(self, columns: Sequence[int]) -> list[str]:
        return [self.data.features[column] for column in columns]

    @one_thread()
    def rank(self) -> Curve:
        """Only rank the features, and return the training curve."""
        self.ranking, self.criterion = rank(self._scoring, self.data, self.size, self.workers)
        whole = self._whole[self.classifier.method]
        return curve_along(self.ranking, whole) if self.by_cv else self.criterion

    @one_thread()
    def run(self) -> Self:
        self.ranking, self.criterion = rank(self._scoring, self.data, self.size, self.workers)
        trains = self._curves_of(list(self._whole.values()), "Methods trained")
        held_out: Sequence[Curve | None] = [None] * len(trains)
        try:
            if self.folds:
                held_out = self._held_out()
                self.nested = self._nested()
        except InputError as error:
            self.fold_failure = str(error)
        self.curves = dict(zip(self._whole, map(Curves, trains, held_out), strict=True))
        if self._depth > 1:
            d = self.data.X.shape[1]
            found = exhaustive.best_subsets(self._scoring, d, self._depth, self.workers)
            self.best = [self._prefer_ranked(best) for best in found]
        return self

    def _empty(self, method: str, fold: Fold | None = None) -> Subset:
        classifier = clone(self.classifier).set_params(method=method)
        return empty_subset(classifier, self.data, self.size, fold)

    def _curves_of(self, subsets: list[Subset], title: str) -> list[Curve]:
        return map_jobs(partial(curve_along, self.ranking), subsets, self.workers, title)

    def _held_out(self) -> list[Curve]:
        known = [self.criterion] if self.by_cv else []
        methods = list(self._whole)[len(known) :]
        subsets = [self._empty(method, fold) for fold in self.folds for method in methods]
        curves = self._curves_of(subsets, "Folds scored")
        return known + [total(curves[i :: len(methods)]) for i in range(len(methods))]

    def _nested(self) -> Curve | None:
        data = self.data
        cells = data.X.size * len(data.classes) * self.size
        if self.classifier.method != "generative" or cells > MAX_NESTED_CELLS:
            return None
        curves = []
        for outer in self.folds:
            train = outer[0]
            rows = data.filled_from(train).take(train)
            if self.by_cv:
                others = [fold for fold in self.folds if fold is not outer]
                inner = [(np.intersect1d(train, a), np.intersect1d(train, b)) for a, b in others]
                if any(len(np.unique(data.y[some])) < 2 for some, _ in inner):
                    return None
                subsets = [self._empty("generative", fold) for fold in inner]
            else:
                subsets = [empty_subset(self.classifier, rows, self.size)]
            ranking, _ = rank(subsets, rows, self.size, self.workers)
            curves.append(curve_along(ranking, self._empty("generative", outer)))
        return total(curves)

    def _prefer_ranked(self, best: Best) -> Best:
        """The ranking's own subset if it is the same or as good: the order may affect a fit."""
        size = len(best.columns)
        own = Best(float(self.criterion.losses[size - 1]), tuple(sorted(self.ranking[:size])))
        return own if own.columns == best.columns or own.loss <= best.loss + ZERO_LOSS else best
