"""The random forest."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.ensemble import RandomForestClassifier

from accentsep.models.families import Family, Request, Size, StoredAttributes
from accentsep.models.parameters import Parameter, Params, log_range

TREES, FINAL_TREES = 50, 200
TREES_AT_ONCE = 25
"""scikit-learn keeps every class's share in every node, which takes gigabytes with many classes."""


class Forest(StoredAttributes):
    """scikit-learn's fully grown trees, kept as arrays so that they are saved without pickle."""

    stored = ("classes", "roots", "children", "features", "thresholds", "votes")

    def __init__(self, trees: int = TREES, feature_share: float | None = None) -> None:
        self.trees, self.feature_share = trees, feature_share

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        roots, nodes = [0], []
        for seed in range(self.trees // TREES_AT_ONCE):
            options = {"max_features": self.feature_share or "sqrt", "random_state": seed}
            forest = RandomForestClassifier(TREES_AT_ONCE, **options).fit(X, y)
            for tree in (each.tree_ for each in forest.estimators_):
                children = np.c_[tree.children_left, tree.children_right] + roots[-1]
                votes = tree.value[:, 0].argmax(axis=1)
                nodes.append((children, tree.feature.copy(), tree.threshold.copy(), votes))
                roots.append(roots[-1] + tree.node_count)
        self.classes_, self.roots_ = forest.classes_, np.array(roots[:-1])
        self.children_, self.features_, self.thresholds_, self.votes_ = map(
            np.concatenate, zip(*nodes, strict=True)
        )
        return self

    def predict_log_proba(self, X: np.ndarray) -> np.ndarray:
        X, counts = X.astype(np.float32), np.full((len(X), len(self.classes_)), 0.5)
        for rows in np.array_split(np.arange(len(X)), 1 + len(X) // 10_000):
            row, node = (grid.ravel() for grid in np.meshgrid(rows, self.roots_))
            while len(inner := np.flatnonzero(self.features_[node] >= 0)):
                at = node[inner]
                goes_right = X[row[inner], self.features_[at]] > self.thresholds_[at]
                node[inner] = self.children_[at, goes_right.astype(int)]
            np.add.at(counts, (row, self.votes_[node]), FINAL_TREES / len(self.roots_))
        return np.log(counts / counts.sum(axis=1, keepdims=True))


class ForestFamily(Family):
    name, title = "forest", "random forest"
    stored: ClassVar = {"forest": Forest}

    def parameters(self, request: Request) -> list[Parameter]:
        return [] if request.is_grid else [log_range("feature_share", 0.03, 0.7)]

    def build(self, params: Params, size: Size) -> list[Any]:
        return [Forest(FINAL_TREES if size.final_rows else TREES, params.get("feature_share"))]

    def describe(self, params: Params) -> str:
        share = params.get("feature_share")
        return "a random forest" + (
            f" that tries {share:.0%} of the features at a split" if share else ""
        )


FOREST = ForestFamily()
