"""A fitted pipeline with the names it needs to predict, and its file, `weights.npz`."""

import io
import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from sklearn import config_context
from sklearn.pipeline import Pipeline

from accentsep.errors import InputError
from accentsep.estimators.gaussian import GaussianClassifier
from accentsep.runtime.serialise import npz_bytes
from accentsep.spaces import KernelSpace, LinearSpace, Scaler

if TYPE_CHECKING:
    from accentsep.data import Dataset

FORMAT_VERSION = 1
WEIGHTS = "weights.npz"
_KINDS: dict[str, Any] = {
    "scale": Scaler,
    "pca": LinearSpace,
    "kpca": KernelSpace,
    "gaussian": GaussianClassifier,
}


@dataclass(frozen=True)
class Schema:
    """What the model was trained on."""

    features: list[str]
    classes: list[str]
    label: str
    positive: str | None
    audio: dict[str, Any] | None
    notice: str


@dataclass(frozen=True)
class Model:
    steps: list[Any]
    """Fitted transformers, then the classifier."""
    schema: Schema

    @classmethod
    def of(cls, pipeline: Pipeline, data: "Dataset") -> Self:
        """From a pipeline fitted on `data`, with its class codes or its class names."""
        steps = [step for _, step in pipeline.steps]
        known = steps[-1].classes_.tolist()
        classes = [name if isinstance(name, str) else data.classes[name] for name in known]
        about = (data.label, data.positive, data.audio, data.notice)
        return cls(steps, Schema(list(data.features), classes, *about))

    @classmethod
    def fit(cls, steps: list[Any], data: "Dataset") -> Self:
        """Fit transformers and then a classifier."""
        return cls.fit_transform(steps, data)[0]

    @classmethod
    def fit_transform(cls, steps: list[Any], data: "Dataset") -> tuple[Self, np.ndarray]:
        """As `fit`, with the training rows in the model's space."""
        points = data.X
        with config_context(assume_finite=True, transform_output="default"):
            for step in steps[:-1]:
                points = step.fit_transform(points)
            classes = steps[-1].fit(points, data.labels).classes_.tolist()
        about = (data.label, data.positive, data.audio, data.notice)
        return cls(steps, Schema(list(data.features), classes, *about)), points

    def log_proba(self, X: np.ndarray, classes: Sequence[str] | None = None) -> np.ndarray:
        """A column for each of `classes`, which include the model's own; the others get -inf."""
        for step in self.steps[:-1]:
            X = step.transform(X)
        return self.classify(X, classes)

    def classify(self, points: np.ndarray, classes: Sequence[str] | None = None) -> np.ndarray:
        """As `log_proba`, for rows that are already in the model's space."""
        own = self.steps[-1].predict_log_proba(points)
        if classes is None or list(classes) == self.schema.classes:
            return own
        log_proba = np.full((len(points), len(classes)), -np.inf)
        log_proba[:, [classes.index(name) for name in self.schema.classes]] = own
        return log_proba

    def predictions(self, log_proba: np.ndarray) -> pd.DataFrame:
        """The column `label`, then a column `p(CLASS)` for each class."""
        classes = self.schema.classes
        frame = pd.DataFrame(np.exp(log_proba), columns=[f"p({name})" for name in classes])
        frame.insert(0, "label", np.array(classes, dtype=object)[log_proba.argmax(axis=1)])
        return frame

    def to_bytes(self) -> bytes:
        kind_of = {kind: name for name, kind in _KINDS.items()}
        kinds = [kind_of[type(step)] for step in self.steps]
        arrays = {
            f"{kind}.{key}": array
            for kind, step in zip(kinds, self.steps, strict=True)
            for key, array in step.to_arrays().items()
        }
        schema = json.dumps(asdict(self.schema))
        return npz_bytes(
            {"format_version": FORMAT_VERSION, "steps": kinds, "schema": schema, **arrays}
        )

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        with np.load(io.BytesIO(content), allow_pickle=False) as file:
            arrays = dict(file)
        if arrays.get("format_version", 0) > FORMAT_VERSION:
            raise InputError("these weights were written by a later accentsep; upgrade to use them")
        if "schema" not in arrays:
            raise InputError(
                "these weights are not a Gaussian classifier's; "
                "name a study, one of its trials, or a run of `gaussian`"
            )
        steps = [
            _KINDS[kind].from_arrays(
                {
                    key.removeprefix(f"{kind}."): array
                    for key, array in arrays.items()
                    if key.startswith(f"{kind}.")
                }
            )
            for kind in arrays["steps"].tolist()
        ]
        return cls(steps, Schema(**json.loads(arrays["schema"].item())))
