"""A classifier on a subset of the features, which can score the candidates for its next one.

Subsets never change: `with_feature` returns a new one, so a search can branch from any.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple, Self

import numpy as np

from accentsep.errors import InputError
from accentsep.estimators.gaussian import GaussianClassifier, density
from accentsep.estimators.gaussian.generative import SINGULAR, Moments
from accentsep.estimators.gaussian.methods import Trainer
from accentsep.estimators.gaussian.objective import Fit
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
        own = scores[y, :, np.arange(len(y))].T - np.log(density.exp(scores).sum(axis=0))
        return -np.maximum(own, self.floor).sum(axis=1)

    @property
    def unseen_loss(self) -> float:
        return -LOG_FLOOR * self.unseen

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
                loss = self.scored.losses(scores)[0] + self.scored.unseen_loss
            found.append(Candidate(feature, loss, fit))
        return found

    def with_feature(self, candidate: Candidate) -> Self:
        return replace(self, columns=(*self.columns, candidate.feature), fit=candidate.fit)

    def _scores(self, fit: Fit, columns: Sequence[int]) -> np.ndarray:
        return fit.model.scores(self.scored.X.take(columns, axis=1))


@dataclass(frozen=True)
class GenerativeSubset:
    """Nothing is refitted: a feature multiplies each class's density by its own conditional one.

    Given the chosen features x_S, feature j is normal around `slopes[j]` . x_S + `offsets[j]`,
    with `variances[j]`. The first axis of each is the class, of length 1 where classes share it.
    """

    batch: ClassVar[int] = 32
    converged: ClassVar[bool] = True
    scored: ScoredRows
    moments: Moments
    scores: np.ndarray
    slopes: np.ndarray
    offsets: np.ndarray
    variances: np.ndarray
    columns: tuple[int, ...] = ()

    @classmethod
    def empty(cls, scored: ScoredRows, moments: Moments) -> Self:
        centre = density.median_centre(moments.means)
        variances = density.diagonals(moments.covariances)
        scores = np.repeat(np.log(moments.priors)[:, None], len(scored.y), axis=1)
        centred = scored._replace(X=np.subtract(scored.X, centre, order="F"))
        slopes = np.empty((*variances.shape, 0))
        return cls(centred, moments, scores, slopes, moments.means - centre, variances)

    @property
    def errors(self) -> int:
        return self.scored.errors(self.scores)

    def candidates(self, features: Sequence[int]) -> list[Candidate]:
        features = list(features)
        sizes = density.diagonals(self.moments.covariances)[:, features]
        if (singular := self.variances[:, features] <= SINGULAR * sizes).any():
            raise self.moments.singular(int(singular.any(axis=1).argmax()))
        losses = np.full(len(features), self.scored.unseen_loss)
        for rows in density.blocks(len(self.scored.y), len(self.scores) * len(features)):
            losses += self.scored.losses(self._scores(features, rows), rows)
        return list(map(Candidate, features, losses.tolist()))

    def with_feature(self, candidate: Candidate) -> Self:
        j, covariances = candidate.feature, self.moments.covariances
        scores = self._scores([j], slice(None))[:, 0]
        grown = replace(self, scores=scores - scores.max(axis=0), columns=(*self.columns, j))
        if covariances.ndim == 2:
            return grown
        own = self.slopes[:, j, None]
        shared = covariances[:, j] - (own @ covariances[:, list(self.columns)])[:, 0]
        slope = shared / self.variances[:, j, None]
        return replace(
            grown,
            slopes=np.dstack([self.slopes - slope[:, :, None] * own, slope]),
            offsets=self.offsets - slope * self.offsets[:, j, None],
            variances=self.variances - slope * shared,
        )

    def _scores(self, features: list[int], rows: slice) -> np.ndarray:
        """(classes, features, rows), with each of `features` added in turn."""
        X, variances = self.scored.X[rows].T, self.variances[:, features, None]
        z = X[features] - self.offsets[:, features, None]
        if self.slopes.size:
            z -= self.slopes[:, features] @ X[list(self.columns)]
        z *= (2 * variances) ** -0.5
        np.clip(z, -density.MAX_DEVIATIONS, density.MAX_DEVIATIONS, out=z)
        z *= z
        z += 0.5 * np.log(variances)
        return np.subtract(self.scores[:, None, rows], z, out=z)


Subset = TrainedSubset | GenerativeSubset


def empty_subset(
    classifier: GaussianClassifier,
    X: np.ndarray,
    y: np.ndarray,
    names: Sequence[object],
    size: int,
    fold: Fold | None = None,
) -> Subset:
    """Scored on the fold's held-out rows or, without a fold, on the training rows: all of them."""
    train_X, train_y = (X, y) if fold is None else (X[fold[0]], y[fold[0]])
    seen, codes = np.unique(train_y, return_inverse=True)
    if len(seen) < 2:
        raise InputError(
            f"a training fold holds only class '{names[seen[0]]}'; add rows or groups of the "
            "other classes, or use `criterion='train'`"
        )
    trainer = classifier.trainer(train_X, codes, [names[code] for code in seen], size)
    if fold is None:
        scored = ScoredRows(X, codes, 0, -np.inf)
    else:
        test = fold[1][np.isin(y[fold[1]], seen)]
        scored = ScoredRows(
            X[test], seen.searchsorted(y[test]), len(fold[1]) - len(test), LOG_FLOOR
        )
    if classifier.method == "generative":
        return GenerativeSubset.empty(scored, trainer.moments)
    return TrainedSubset(scored, trainer)
