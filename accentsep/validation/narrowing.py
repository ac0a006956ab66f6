"""One set of features for the stages of an analysis that cannot use thousands."""

from dataclasses import replace

import numpy as np
from sklearn.linear_model import RidgeClassifier

from accentsep.data import Dataset
from accentsep.validation.splits import make_folds, sample_rows

_FEW = 100
_MOST_ROWS = 1000
_COMPONENTS = 24


def narrowed(data: Dataset) -> tuple[Dataset, Dataset, str]:
    """The table to plot, the table to separate and rank, and a sentence that says which they are.

    A small table, or one without sets of features, serves for both as it is.
    """
    if len(data.features) <= _FEW or not (data.feature_sets or data.audio):
        return data, data, ""
    sets = data.feature_sets or {"the features": tuple(range(len(data.features)))}
    Z = (data.X - data.X.mean(axis=0)) / np.where(np.ptp(data.X, axis=0), data.X.std(axis=0), 1)
    rows = sample_rows(data.y, _MOST_ROWS, 0)
    folds = make_folds(data.take(rows), 2, 0)

    def accuracy(name: str) -> float:
        X, y, ridge = (
            Z[rows].take(sets[name], axis=1),
            data.y[rows],
            RidgeClassifier(len(sets[name])),
        )
        return sum(ridge.fit(X[a], y[a]).score(X[b], y[b]) for a, b in folds)

    ranked = sorted(sets, key=accuracy, reverse=True)

    def only(name: str, X: np.ndarray) -> Dataset:
        columns = list(sets[name])
        features = tuple(data.features[at] for at in columns)
        return replace(data, X=X[:, columns], features=features, feature_sets={}, absent=None)

    plotted = only(ranked[0], Z)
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
        f"plot of principal components shows {ranked[0]}, standardised, on which a linear "
        "classifier did best."
    )
    return plotted, separated, scope
