"""The Gaussian classifier as a scikit-learn estimator."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from accentsep.choices import Covariance, Method, RandomStart
from accentsep.errors import InputError
from accentsep.estimators.gaussian import convex, density
from accentsep.estimators.gaussian.density import Gaussians
from accentsep.estimators.gaussian.generative import Moments
from accentsep.estimators.gaussian.methods import Trainer
from accentsep.estimators.gaussian.optimiser import Fit, min_gain
from accentsep.runtime.memory import require_memory
from accentsep.runtime.parameters import (
    FRACTION,
    NON_NEGATIVE,
    POSITIVE,
    check_parameters,
    check_rows,
    integer,
    one_of,
)
from accentsep.runtime.threads import one_thread

DEFAULT_PENALTY = 10.0
LABEL_KINDS = "iubU"
"""Integers, booleans and text: arrays of these can only hold classes."""
TOL_PENALISED, TOL_UNPENALISED = 1e-4, 1e-9
PENALISED_SHRINKAGE = 0.3
"""The least automatic shrinkage with a penalty, which keeps the model near its generative fit."""


class GaussianClassifier(ClassifierMixin, BaseEstimator):
    """A Gaussian for each class, fitted by likelihood or trained on the true classes' posteriors.

    The parameters are the options of `accentsep gaussian`; docs/gaussian.md describes them.
    `ridge` adds that multiple of the mean pooled variance to every variance.

    Fitted attributes: `classes_`, `priors_`, `means_`, `covariances_` (classes, d, d) and
    `shrinkage_` (as applied to each covariance); `loss_curve_` (the training loss at the start
    and after each iteration; empty for `generative`), `n_iter_` and `converged_`; and `minima_`
    (the loss plus the penalty that the method's own start reached, then each restart).
    """

    def __init__(
        self,
        covariance: Covariance = "basic",
        method: Method = "direct",
        shrinkage: float | None = None,
        penalty: float = DEFAULT_PENALTY,
        max_iter: int = 1000,
        tol: float | None = None,
        restarts: int = 0,
        random_start: RandomStart = "means",
        random_state: Any = 0,
        ridge: float = 0.0,
    ) -> None:
        self.covariance = covariance
        self.method = method
        self.shrinkage = shrinkage
        self.penalty = penalty
        self.max_iter = max_iter
        self.tol = tol
        self.restarts = restarts
        self.random_start = random_start
        self.random_state = random_state
        self.ridge = ridge

    @one_thread()
    def fit(self, X: Any, y: Any) -> Self:
        is_plain = type(y) is np.ndarray and y.dtype.kind in LABEL_KINDS
        if is_plain and y.shape == getattr(X, "shape", ())[:1]:
            X = check_rows(self, X)
        else:
            X, y = validate_data(self, X, y, dtype=np.float64)
        self.classes_, codes = encode(y)
        trainer = self.trainer(X, codes, self.classes_)
        self.shrinkage_ = trainer.moments.shrinkage
        if self.method == "generative":
            best, self.minima_ = Fit(trainer.moments.gaussians(), 0, [], True), []
        else:
            random = check_random_state(self.random_state)
            fits = [trainer.fit()]
            fits += [trainer.restart(self.random_start, random) for _ in range(self.restarts)]
            self.minima_ = [float(fit.value) for fit in fits]
            best = min(fits, key=lambda fit: fit.value)
            if fits[0].value - best.value <= min_gain(best.value, trainer.tol):
                best = fits[0]
        self.gaussians_, _, self.loss_curve_, self.converged_ = best
        self.n_iter_ = max(len(self.loss_curve_) - 1, 1)
        return self

    def trainer(
        self, X: np.ndarray, codes: np.ndarray, names: Any, size: int | None = None
    ) -> Trainer:
        """This classifier's method on these rows, for subsets of up to `size` features."""
        check_parameters(
            self,
            covariance=one_of(Covariance),
            method=one_of(Method),
            shrinkage=FRACTION.or_none(),
            penalty=NON_NEGATIVE,
            ridge=NON_NEGATIVE,
            max_iter=integer(1),
            tol=POSITIVE.or_none(),
            restarts=integer(0),
            random_start=one_of(RandomStart),
        )
        (n_rows, d), n_classes = X.shape, len(names)
        if self.method == "convex":
            convex.check_size(self.covariance, n_rows, size or d, n_classes)
        by_covariance = {"basic": n_classes * (size or d), "common": size or d}
        cells = by_covariance.get(self.covariance, n_classes) * d
        copies = 4 if self.method == "generative" or size else 30
        require_memory(
            8 * (copies * cells + 4 * n_classes * n_rows),
            f"fitting {n_classes:,} classes in {d:,} dimensions",
            "use fewer features or `covariance='diagonal'`",
        )
        least = PENALISED_SHRINKAGE if self.penalty and self.method != "generative" else 0.0
        moments = Moments(X, codes, names, self.covariance, self.shrinkage, size, least, self.ridge)
        tol = self.tol or (TOL_PENALISED if self.penalty else TOL_UNPENALISED)
        return Trainer(X, codes, moments, self.method, self.penalty, self.max_iter, tol)

    def predict(self, X: Any) -> np.ndarray:
        best = self._scores(X).argmax(axis=0)
        return self.classes_[best]

    def predict_log_proba(self, X: Any) -> np.ndarray:
        return density.log_softmax(self._scores(X)).T

    def predict_proba(self, X: Any) -> np.ndarray:
        scores = self._scores(X)
        scores -= scores.max(axis=0)
        posteriors = density.exp(scores, out=scores)
        posteriors /= posteriors.sum(axis=0)
        return posteriors.T

    def _scores(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return self.gaussians_.scores(check_rows(self, X, reset=False))

    @property
    def priors_(self) -> np.ndarray:
        return np.exp(self.gaussians_.log_priors)

    @property
    def means_(self) -> np.ndarray:
        return self.gaussians_.means

    @property
    def covariances_(self) -> np.ndarray:
        return self.gaussians_.covariances

    def to_arrays(self) -> dict[str, np.ndarray]:
        """All that prediction needs, in arrays that load without pickle."""
        check_is_fitted(self)
        return {"classes": np.array(self.classes_.tolist()), **self.gaussians_._asdict()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        model = Gaussians(*(np.asarray(arrays[key]) for key in Gaussians._fields))
        full: Covariance = "common" if len(model.factors) == 1 else "basic"
        self = cls("diagonal" if model.factors.ndim == 2 else full)
        self.classes_, self.gaussians_ = np.asarray(arrays["classes"]), model
        self.n_features_in_ = model.means.shape[1]
        return self


def encode(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The classes, and each row's position among them."""
    if y.dtype.kind not in LABEL_KINDS:
        check_classification_targets(y)
    classes, codes = np.unique(y, return_inverse=True)
    if len(classes) < 2:
        raise InputError(f"the rows hold only one class, '{classes[0]}'; give two or more")
    return classes, codes
