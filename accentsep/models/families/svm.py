"""The support vector machine with an RBF kernel."""

from collections.abc import Mapping
from itertools import combinations
from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import log_softmax
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

from accentsep.models.families import SCALES, Family, Request
from accentsep.models.parameters import Parameter, Params, choice, log_range
from accentsep.spaces import EXACT_ROWS, median_gamma, space_steps

_GRID = {"gamma_factor": (0.1, 0.3, 1.0, 3.0, 10.0), "C": (1.0, 10.0, 100.0)}
_STORED = ("classes", "gamma", "vectors", "counts", "coefficients", "intercepts")


class SupportVectors:
    """scikit-learn's SVC, kept as arrays so that it is saved without pickle.

    Gamma is `gamma_factor` over the median squared distance between the training rows.
    """

    def __init__(self, gamma_factor: float = 1.0, C: float = 1.0) -> None:
        self.gamma_factor, self.C = gamma_factor, C

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.gamma_ = self.gamma_factor * median_gamma(X)
        if len(X) <= EXACT_ROWS:  # BLAS computes a kernel far faster than libsvm does
            svc = SVC(C=self.C, kernel="precomputed").fit(rbf_kernel(X, gamma=self.gamma_), y)
        else:
            svc = SVC(C=self.C, gamma=self.gamma_).fit(X, y)
        sign = -1 if len(svc.classes_) == 2 else 1  # scikit-learn flips libsvm's two-class sign
        self.classes_, self.vectors_, self.counts_ = svc.classes_, X[svc.support_], svc.n_support_
        self.coefficients_, self.intercepts_ = sign * svc.dual_coef_, sign * svc.intercept_
        return self

    def predict_log_proba(self, X: np.ndarray) -> np.ndarray:
        blocks = np.array_split(X, 1 + len(X) * len(self.vectors_) // 2**22)
        return log_softmax(np.vstack([self._scores(rows) for rows in blocks if len(rows)]), axis=1)

    def _scores(self, X: np.ndarray) -> np.ndarray:
        """As SVC's `decision_function`: one-against-one votes, with ties broken by the margins."""
        kernel, edges = (
            rbf_kernel(X, self.vectors_, float(self.gamma_)),
            np.cumsum(self.counts_)[:-1],
        )
        parts = zip(np.hsplit(kernel, edges), np.hsplit(self.coefficients_, edges), strict=True)
        sums = [weights @ columns.T for columns, weights in parts]
        votes, margins = np.zeros((2, len(sums), len(X)))
        for pair, (a, b) in enumerate(combinations(range(len(sums)), 2)):
            margin = sums[a][b - 1] + sums[b][a] + self.intercepts_[pair]
            votes[[a, b]] += margin >= 0, margin < 0
            margins[[a, b]] += margin, -margin
        return (margins if len(sums) == 2 else votes + margins / (3 * (abs(margins) + 1))).T

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {name: getattr(self, f"{name}_") for name in _STORED}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        self = cls()
        vars(self).update({f"{name}_": arrays[name] for name in _STORED})
        return self


class SvmFamily(Family):
    name, title = "svm", "tuned RBF SVM"
    options = ("scale",)
    stored: ClassVar = {"svm": SupportVectors}
    needs_calibration = True

    def parameters(self, request: Request) -> list[Parameter]:
        numeric = [
            choice(name, values) if request.is_grid else log_range(name, values[0], values[-1])
            for name, values in _GRID.items()
        ]
        return [choice("scale", request.options.get("scale", SCALES)), *numeric]

    def build(self, params: Params, rows: int) -> list[Any]:
        classifier = SupportVectors(params["gamma_factor"], params["C"])
        return [*space_steps(scale=params["scale"]).values(), classifier]

    def describe(self, params: Params) -> str:
        how = f"C {params['C']:.3g}, gamma {params['gamma_factor']:.3g} times the usual"
        return f"an RBF SVM ({how}) on the {SCALES[params['scale']]} features"

    def memory(self, largest: Params, rows: int, features: int, classes: int) -> float:
        return super().memory(largest, rows, features, classes) + 16 * min(rows, EXACT_ROWS) ** 2


SVM = SvmFamily()
