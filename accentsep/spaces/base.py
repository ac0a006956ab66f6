"""What the spaces share: the stored form, class indicators, and components' lengths and signs."""

from collections.abc import Mapping
from typing import ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin

from accentsep.choices import Kernel

EPS = float(np.finfo(float).eps)
WIDE = 100
"""With more features than this, a covariance between them is poorly known and slow to use."""
POWERS = {"unit": 0.0, "standard": 0.5, "eigenvalue": 1.0}


class Space(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """A transformer whose whole fitted state is the arrays named in `stored`."""

    stored: ClassVar[tuple[str, ...]]
    mean_: np.ndarray
    weights_: np.ndarray

    @property
    def _n_features_out(self) -> int:
        return self.weights_.shape[-1]

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {key: np.asarray(getattr(self, f"{key}_")) for key in self.stored}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        space = cls().set_output(transform="default")
        for key in cls.stored:
            setattr(space, f"{key}_", np.asarray(arrays[key])[()])
        space.n_features_in_ = len(arrays.get("mean", arrays[cls.stored[0]]))
        return space


class KernelStep(Space):
    """A space whose stored form names its kernel."""

    kernel: Kernel

    def to_arrays(self) -> dict[str, np.ndarray]:
        return super().to_arrays() | ({} if self.kernel == "rbf" else {"laplace": np.array(1.0)})

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        kernel = "laplace" if "laplace" in arrays else "rbf"
        return super().from_arrays(arrays).set_params(kernel=kernel)


def class_indicators(y: np.ndarray) -> np.ndarray:
    """(rows, classes), centred, and scaled so that a small class counts as much as a large one."""
    codes = np.unique(y, return_inverse=True)[1]
    shares = np.bincount(codes) / len(codes)
    return ((codes[:, None] == np.arange(len(shares))) - shares) / np.sqrt(shares)


def lengths(eigenvalues: np.ndarray, projection: str) -> np.ndarray:
    """The length that this projection gives each component over the training rows."""
    return eigenvalues ** POWERS[projection]


def signs(vectors: np.ndarray) -> np.ndarray:
    """The factors, 1 or -1, that make the largest entry of each column positive."""
    return np.where(vectors.max(axis=0) >= -vectors.min(axis=0), 1.0, -1.0)
