"""A classifier on a subset of the features, which can score the candidates for its next one.

Subsets never change: `with_feature` returns a new one, so a search can branch from any.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple, Self

import numpy as np

from accentsep.data import Dataset
from accentsep.errors import InputError
from accentsep.estimators.gaussian import GaussianClassifier, density
from accentsep.estimators.gaussian.generative import ALL, SINGULAR, Moments
from accentsep.estimators.gaussian.methods import Trainer
from accentsep.estimators.gaussian.optimiser import Fit
from accentsep.validation.scores import LOG_FLOOR
from accentsep.validation.splits import Fold


class Candidate(NamedTuple):
    feature: int
    loss: float
    fit: Fit | None = None


class ScoredRows(NamedTuple):
    """The rows that a subset is scored on."""

    X: np.ndarray
    y: np.ndarray
    unseen: int
    """Further rows, of classes that training never saw: wrong whatever the features."""
    floor: float
    """The lowest log posterior that a row can count. The training loss has no floor."""

    def losses(self, scores: np.ndarray, rows: slice = slice(None)) -> np.ndarray:
        """(models,) summed over `rows`. Overwrites the (classes, models, rows) scores."""
        y = self.y[rows]
        scores -= scores.max(axis=0)
        # In single precision exp is four times as fast, and a row's loss is right to 1e-7.
        shares = np.exp(np.maximum(scores, -80, out=np.empty(scores.shape, np.float32)))
        own = scores[y, :, np.arange(len(y))].T - np.log(shares.sum(axis=0, dtype=float))
        return -np.maximum(own, self.floor).sum(axis=1)

    def errors(self, scores: np.ndarray) -> int:
        return int((scores.argmax(axis=0) != self.y).sum()) + self.unseen


@dataclass(frozen=True)
class TrainedSubset:
    """Each candidate is trained, from this subset's model where the method allows."""

    batch: ClassVar[int] = 1
    """Candidates worth trying in one job."""
    scored: ScoredRows
    trainer: Trainer
    columns: tuple[int, ...] = ()
    fit: Fit | None = None

    @property
    def converged(self) -> bool:
        return self.fit is None or self.fit.converged

    @property
    def errors(self) -> int:
        assert self.fit is not None
        return self.scored.errors(self._scores(self.fit, self.columns))

    def candidates(self, features: Sequence[int]) -> list[Candidate]:
        found = []
        for feature in features:
            columns = (*self.columns, feature)
            fit = self.trainer.step(columns, self.fit and self.fit.model)
            loss = fit.losses[-1]
            if self.scored.X is not self.trainer.X:
                scores = self._scores(fit, columns)[:, None]
                loss = self.scored.losses(scores)[0] - LOG_FLOOR * self.scored.unseen
            found.append(Candidate(feature, loss, fit))
        return found

    def with_feature(self, candidate: Candidate) -> Self:
        return replace(self, columns=(*self.columns, candidate.feature), fit=candidate.fit)

    def _scores(self, fit: Fit, columns: Sequence[int]) -> np.ndarray:
        return fit.model.scores(self.scored.X.take(columns, axis=1))


@dataclass(frozen=True)
class GenerativeSubset:
    """Nothing is refitted: a feature multiplies each class's density by its own conditional one.

    Given the chosen features x_S, feature `left[j]` is normal around `slopes[j]` . x_S +
    `offsets[j]`, with `variances[j]`. The first axis of each is the class, of length 1 where
    classes share it.
    """

    batch: ClassVar[int] = 512
    converged: ClassVar[bool] = True
    scored: ScoredRows
    moments: Moments
    scores: np.ndarray
    left: np.ndarray
    slopes: np.ndarray
    offsets: np.ndarray
    variances: np.ndarray
    columns: tuple[int, ...] = ()

    @classmethod
    def empty(cls, scored: ScoredRows, moments: Moments) -> Self:
        centre, variances = density.median_centre(moments.means), moments.variances
        scores = np.repeat(np.log(moments.priors)[:, None], len(scored.y), axis=1)
        centred = scored._replace(X=np.subtract(scored.X, centre, order="F"))
        left, slopes = np.arange(len(centre)), np.empty((*variances.shape, 0))
        return cls(centred, moments, scores, left, slopes, moments.means - centre, variances)

    @property
    def errors(self) -> int:
        return self.scored.errors(self.scores)

    def candidates(self, features: Sequence[int]) -> list[Candidate]:
        at = self.left.searchsorted(features)
        singular = self.variances[:, at] <= SINGULAR * self.moments.variances[:, features]
        if singular.any():
            raise self.moments.singular(int(singular.any(axis=1).argmax()))
        losses = np.full(len(features), -LOG_FLOOR * self.scored.unseen)
        for rows in density.blocks(len(self.scored.y), len(self.scores) * len(features), 64):
            losses += self.scored.losses(self._scores(at, rows), rows)
        return list(map(Candidate, features, losses.tolist()))

    def with_feature(self, candidate: Candidate) -> Self:
        feature = candidate.feature
        j, kept = self.left.searchsorted([feature]), self.left != feature
        scores = self._scores(j, slice(None))[:, 0]
        grown = replace(self, scores=scores - scores.max(axis=0), columns=(*self.columns, feature))
        if self.moments.covariance == "diagonal":
            return grown
        covariances = self.moments.between(ALL, [feature])
        shared = covariances[:, self.left] - self.slopes @ covariances[:, list(self.columns)]
        slope = (shared := shared[:, kept]) / self.variances[:, j, None]
        slopes = np.dstack([self.slopes[:, kept], slope])
        slopes[:, :, :-1] -= slope * self.slopes[:, j]
        return replace(
            grown,
            left=self.left[kept],
            slopes=slopes,
            offsets=self.offsets[:, kept] - slope[:, :, 0] * self.offsets[:, j],
            variances=self.variances[:, kept] - (slope * shared)[:, :, 0],
        )

    def _scores(self, at: np.ndarray, rows: slice) -> np.ndarray:
        """(classes, features, rows), with each of the features `left[at]` added in turn."""
        X, variances = self.scored.X[rows].T, self.variances[:, at, None]
        z = X[self.left[at]] - self.offsets[:, at, None]
        if self.slopes.size:
            z -= self.slopes[:, at] @ X[list(self.columns)]
        z *= (2 * variances) ** -0.5
        np.clip(z, -density.MAX_DEVIATIONS, density.MAX_DEVIATIONS, out=z)
        z *= z
        z += 0.5 * np.log(variances)
        return np.subtract(self.scores[:, None, rows], z, out=z)


Subset = TrainedSubset | GenerativeSubset


def empty_subset(
    classifier: GaussianClassifier, data: Dataset, size: int, fold: Fold | None = None
) -> Subset:
    """Trained and scored on the fold's two sides or, without a fold, on all the rows."""
    train = fold[0] if fold else ALL
    X, y = (data.filled_from(fold[0]) if fold else data).X, data.y
    seen, codes = np.unique(y[train], return_inverse=True)
    if len(seen) < 2:
        raise InputError(
            f"a training fold holds only class '{data.classes[seen[0]]}'; add rows or groups of "
            "the other classes, or use `criterion='train'`"
        )
    trainer = classifier.trainer(X[train], codes, [data.classes[code] for code in seen], size)
    scored = ScoredRows(trainer.X, codes, 0, -np.inf)
    if fold:
        known = fold[1][np.isin(y[fold[1]], seen)]
        unseen = len(fold[1]) - len(known)
        scored = ScoredRows(X[known], seen.searchsorted(y[known]), unseen, LOG_FLOOR)
    if classifier.method == "generative":
        return GenerativeSubset.empty(scored, trainer.moments)
    return TrainedSubset(scored, trainer)
