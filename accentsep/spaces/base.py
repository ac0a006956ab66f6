"""What the spaces share: the stored form, the scaling of components and their signs."""

from collections.abc import Mapping
from typing import ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin

EPS = float(np.finfo(float).eps)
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


def lengths(eigenvalues: np.ndarray, projection: str) -> np.ndarray:
    """The length that this projection gives each component over the training rows."""
    return eigenvalues ** POWERS[projection]


def signs(vectors: np.ndarray) -> np.ndarray:
    """The factors, 1 or -1, that make the largest entry of each column positive."""
    return np.where(vectors.max(axis=0) >= -vectors.min(axis=0), 1.0, -1.0)
