"""One set of features, for a baseline or a stage of an analysis that cannot use thousands."""

from dataclasses import replace

import numpy as np
from sklearn.linear_model import RidgeClassifier

from accentsep.data import Dataset
from accentsep.sampling import sample_rows
from accentsep.validation.splits import make_folds

_FEW = 100
_MOST_ROWS = 1000
_COMPONENTS = 24


def rank_feature_sets(data: Dataset) -> list[str]:
    """Best first, by the two-fold accuracy of a ridge classifier on a sample of the rows."""
    sample = data.take(sample_rows(data.y, _MOST_ROWS, 0))
    has_groups = sample.groups is not None and np.ptp(sample.groups) > 0
    Z, y, folds = (
        _standardised(sample.X),
        sample.y,
        make_folds(sample, 2, 0, None if has_groups else "rows"),
    )

    def accuracy(name: str) -> float:
        X = Z.take(data.feature_sets[name], axis=1)
        ridge = RidgeClassifier(X.shape[1])
        return sum(ridge.fit(X[a], y[a]).score(X[b], y[b]) for a, b in folds if np.ptp(y[a]))

    return sorted(data.feature_sets, key=accuracy, reverse=True)


def _standardised(X: np.ndarray) -> np.ndarray:
    return (X - X.mean(axis=0)) / np.where(np.ptp(X, axis=0), X.std(axis=0), 1)


def narrowed(data: Dataset) -> tuple[Dataset, Dataset, str]:
    """The table to plot, the table to separate and rank, and a sentence that says which they are.

    A small table, or one without sets of features, serves for both as it is.
    """
    if len(data.features) <= _FEW or not (data.feature_sets or data.audio):
        return data, data, ""
    sets = data.feature_sets or {"the features": tuple(range(len(data.features)))}
    ranked = rank_feature_sets(replace(data, feature_sets=sets))

    def only(name: str, X: np.ndarray) -> Dataset:
        columns = list(sets[name])
        features = tuple(data.features[at] for at in columns)
        return replace(data, X=X[:, columns], features=features, feature_sets={}, absent=None)

    plotted = only(ranked[0], _standardised(data.X))
    if few := next((name for name in ranked if len(sets[name]) <= _FEW), None):
        separated = only(few, data.X)
    else:
        U, spreads, _ = np.linalg.svd(plotted.X, full_matrices=False)
        X = (U * spreads)[:, : min(_COMPONENTS, len(U) - 1)]
        separated = replace(plotted, X=X, features=tuple(f"PC{n + 1}" for n in range(X.shape[1])))
        few = f"the first {X.shape[1]} principal components of {ranked[0]}"
    scope = (
        f"The search and the accuracy use all {len(data.features):,} features. Separability, the "
        f"perceptron and the ranking use {few}, since enough features separate any labels. The "
        f"plots of the rows show {ranked[0]}, standardised, on which a linear "
        "classifier did best."
    )
    return plotted, separated, scope
