"""The support vector machine with an RBF kernel."""

from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import log_softmax
from sklearn.svm import SVC

from accentsep.models.families import SCALES, Family, Request, Size, StoredAttributes
from accentsep.models.parameters import Parameter, Params, choice, log_range
from accentsep.spaces import EXACT_ROWS, median_gamma, space_steps
from accentsep.spaces.kernel import kernel_blocks, kernel_matrix

_GRID = {"gamma_factor": (0.1, 0.3, 1.0, 3.0, 10.0), "C": (1.0, 10.0, 100.0)}
MANY_CLASSES = 50
"""An SVM is fitted for each pair of classes. Above this many, its grid is cut to a few cells."""


class SupportVectors(StoredAttributes):
    """scikit-learn's SVC, kept as arrays so that it is saved without pickle.

    Gamma is `gamma_factor` over the median squared distance between the training rows.
    """

    stored = ("classes", "gamma", "vectors", "counts", "coefficients", "intercepts")

    def __init__(self, gamma_factor: float = 1.0, C: float = 1.0) -> None:
        self.gamma_factor, self.C = gamma_factor, C

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.gamma_ = self.gamma_factor * median_gamma(X)
        self.classes_, codes = np.unique(y, return_inverse=True)
        if len(X) <= EXACT_ROWS:  # BLAS computes a kernel far faster than libsvm does
            kernel = kernel_matrix(X - X.mean(axis=0), self.gamma_) + 1
            svc = SVC(C=self.C, kernel="precomputed").fit(kernel, codes)
        else:
            svc = SVC(C=self.C, gamma=self.gamma_).fit(X, codes)
        sign = -1 if len(svc.classes_) == 2 else 1  # scikit-learn flips libsvm's two-class sign
        self.vectors_, self.counts_ = X[svc.support_], svc.n_support_
        self.coefficients_, self.intercepts_ = sign * svc.dual_coef_, sign * svc.intercept_
        return self

    def predict_log_proba(self, X: np.ndarray) -> np.ndarray:
        centre = self.vectors_.mean(axis=0)
        blocks = kernel_blocks(X - centre, self.vectors_ - centre, float(self.gamma_))
        return log_softmax(np.vstack([self._scores(block + 1) for _, block in blocks]), axis=1)

    def _scores(self, kernel: np.ndarray) -> np.ndarray:
        """As SVC's `decision_function`: one-against-one votes, with ties broken by the margins."""
        edges = np.cumsum(self.counts_)[:-1]
        parts = zip(np.hsplit(kernel, edges), np.hsplit(self.coefficients_, edges), strict=True)
        sums = np.array([weights @ columns.T for columns, weights in parts])
        a, b = np.triu_indices(len(sums), 1)
        margins = np.zeros((len(sums), len(sums), len(kernel)))
        margins[a, b] = sums[a, b - 1] + sums[b, a] + self.intercepts_[:, None]
        margins[b, a] = -margins[a, b]
        votes, totals = (margins > 0).sum(axis=1), margins.sum(axis=1)
        return (totals if len(sums) == 2 else votes + totals / (3 * (abs(totals) + 1))).T


class SvmFamily(Family):
    name, title = "svm", "tuned RBF SVM"
    options = ("scale",)
    stored: ClassVar = {"svm": SupportVectors}

    def parameters(self, request: Request) -> list[Parameter]:
        if request.is_grid and len(request.data.classes) > MANY_CLASSES:
            scale = choice("scale", request.options.get("scale", ["standard"]))
            return [scale, choice("gamma_factor", [0.3, 1.0, 3.0]), choice("C", [10.0])]
        numeric = [
            choice(name, values) if request.is_grid else log_range(name, values[0], values[-1])
            for name, values in _GRID.items()
        ]
        return [choice("scale", request.scales), *numeric]

    def build(self, params: Params, size: Size) -> list[Any]:
        classifier = SupportVectors(params["gamma_factor"], params["C"])
        return [*space_steps(scale=params["scale"]).values(), classifier]

    def describe(self, params: Params) -> str:
        how = f"C {params['C']:.3g}, gamma {params['gamma_factor']:.3g} times the usual"
        return f"an RBF SVM ({how}) on the {SCALES[params['scale']]} features"

    def memory(self, largest: Params, rows: int, features: int, classes: int) -> float:
        return super().memory(largest, rows, features, classes) + 16 * min(rows, EXACT_ROWS) ** 2


SVM = SvmFamily()
