"""A fitted model with the names it needs to predict, and its file, `weights.npz`."""

import io
import json
import zipfile
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from scipy.special import log_softmax
from sklearn import config_context

from accentsep.errors import InputError
from accentsep.models.families import families
from accentsep.runtime.serialise import from_record, npz_bytes
from accentsep.spaces import KernelSpace, LinearSpace, Scaler

if TYPE_CHECKING:
    from accentsep.data import Dataset

FORMAT_VERSION = 2
WEIGHTS = "weights.npz"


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
    temperature: float = 1.0
    """Divides the classifier's log probabilities."""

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
        with config_context(transform_output="default"):
            for step in self.steps[:-1]:
                X = step.transform(X)
        return self.classify(X, classes)

    def classify(self, points: np.ndarray, classes: Sequence[str] | None = None) -> np.ndarray:
        """As `log_proba`, for rows that are already in the model's space."""
        own = self.steps[-1].predict_log_proba(points)
        if self.temperature != 1:
            own = log_softmax(own / self.temperature, axis=1)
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
        name_of = {kind: name for name, kind in _step_kinds().items()}
        names = [name_of[type(step)] for step in self.steps]
        arrays = {
            f"{name}.{key}": array
            for name, step in zip(names, self.steps, strict=True)
            for key, array in step.to_arrays().items()
        }
        header = {"format_version": FORMAT_VERSION, "schema": json.dumps(asdict(self.schema))}
        return npz_bytes({**header, "steps": names, "temperature": self.temperature, **arrays})

    @classmethod
    def from_bytes(cls, content: bytes, source: object = WEIGHTS) -> Self:
        """`source` names the file in errors."""
        try:
            with np.load(io.BytesIO(content), allow_pickle=False) as file:
                arrays = dict(file)
        except (EOFError, OSError, TypeError, ValueError, zipfile.BadZipFile):
            raise InputError(
                f"{source} is empty, cut off or damaged; restore it from a copy"
            ) from None
        if "schema" not in arrays:
            raise InputError(
                f"{source} does not hold a classifier that predicts; "
                "name a study, one of its trials, or a run of accentsep gaussian"
            )
        kinds, names = _step_kinds(), arrays["steps"].tolist()
        if arrays["format_version"] > FORMAT_VERSION or not kinds.keys() >= set(names):
            raise InputError(f"{source} was written by a later accentsep; upgrade to use it")
        steps = [kinds[name].from_arrays(_under(f"{name}.", arrays)) for name in names]
        schema = from_record(Schema, json.loads(arrays["schema"].item()))
        return cls(steps, schema, float(arrays.get("temperature", 1)))


def _step_kinds() -> dict[str, Any]:
    own = {name: kind for family in families().values() for name, kind in family.stored.items()}
    return {"scale": Scaler, "pca": LinearSpace, "kpca": KernelSpace, **own}


def _under(prefix: str, arrays: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    return {key.removeprefix(prefix): arrays[key] for key in arrays if key.startswith(prefix)}
