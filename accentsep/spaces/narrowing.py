"""One set of features for the stages of an analysis that cannot use thousands."""

from dataclasses import replace

import numpy as np
import pandas as pd

from accentsep.data import Dataset

_FEW = 100
_COMPONENTS = 24


def narrowed(data: Dataset) -> tuple[Dataset, Dataset, str]:
    """The table to plot, the table to separate and rank, and a sentence that says which they are.

    A small table, or one without sets of features, serves for both as it is.
    """
    if len(data.features) <= _FEW or not (data.feature_sets or data.audio):
        return data, data, ""
    sets = data.feature_sets or {"the features": tuple(range(len(data.features)))}
    Z = (data.X - data.X.mean(axis=0)) / np.where(np.ptp(data.X, axis=0), data.X.std(axis=0), 1)
    between = np.bincount(data.y) @ pd.DataFrame(Z).groupby(data.y).mean().to_numpy() ** 2
    ranked = sorted(sets, key=lambda name: -between[list(sets[name])].mean())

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
        f"plot of principal components shows {ranked[0]}, standardised, where the classes' means "
        "differ most."
    )
    return plotted, separated, scope
