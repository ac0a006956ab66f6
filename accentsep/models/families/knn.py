"""The k nearest neighbours."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import log_softmax
from sklearn.neighbors import KNeighborsClassifier

from accentsep.models.families import SCALES, Family, Request, Size
from accentsep.models.parameters import Parameter, Params, choice
from accentsep.spaces import space_steps


class Neighbours(KNeighborsClassifier):
    """scikit-learn's classifier, stored as its training rows."""

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.rows_, self.labels_ = X, y
        return (
            super().fit(X, y).set_params(n_neighbors=min(self.get_params()["n_neighbors"], len(X)))
        )

    def predict_log_proba(self, X: np.ndarray) -> np.ndarray:
        """A softmax of the shares of the vote, so that a class without votes stays possible."""
        return log_softmax(self.predict_proba(X), axis=1)

    def to_arrays(self) -> dict[str, Any]:
        settings = {"k": self.n_neighbors, "weights": self.weights}
        return {"rows": self.rows_, "labels": self.labels_, **settings}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        unfitted = cls(arrays["k"].item(), weights=arrays["weights"].item())
        return unfitted.fit(arrays["rows"], arrays["labels"])


class KnnFamily(Family):
    name, title = "knn", "tuned k-NN"
    options = ("scale", "neighbours")
    stored: ClassVar = {"knn": Neighbours}

    def parameters(self, request: Request) -> list[Parameter]:
        if k := request.options.get("neighbours"):
            return [choice("scale", ["none"]), choice("k", [k]), choice("weights", ["uniform"])]
        return [
            choice("scale", request.scales),
            choice("k", [1, 3, 5, 9, 15, 25]),
            choice("weights", ["uniform", "distance"]),
        ]

    def build(self, params: Params, size: Size) -> list[Any]:
        classifier = Neighbours(params["k"], weights=params["weights"])
        return [*space_steps(scale=params["scale"]).values(), classifier]

    def describe(self, params: Params) -> str:
        votes = "equal" if params["weights"] == "uniform" else "inverse-distance"
        return f"{params['k']}-NN with {votes} votes on the {SCALES[params['scale']]} features"


KNN = KnnFamily()
