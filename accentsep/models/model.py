"""A fitted model with the names it needs to predict, and its file, `weights.npz`."""

import io
import json
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from sklearn import config_context

from accentsep.errors import InputError
from accentsep.models.calibration import Calibration
from accentsep.models.families import families
from accentsep.models.pooling import pool
from accentsep.runtime.serialise import from_record, npz_bytes
from accentsep.runtime.threads import in_chunks
from accentsep.spaces import KernelSpace, LinearSpace, Logarithm, Scaler
from accentsep.spaces.metrics import Ranks
from accentsep.spaces.subspaces import ClassSubspaces

if TYPE_CHECKING:
    from accentsep.data import Dataset

FORMAT_VERSION = 4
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
    normalised_by: str | None = None
    """The column of speakers, if the features are standardised within each."""
    fill: dict[str, float] | None = None
    """By feature, what stands for a missing value, if those are imputed."""


@dataclass(frozen=True)
class Model:
    """Either fitted `steps`, or a blend: the weighted mean of its `members`' probabilities."""

    steps: list[Any]
    """Transformers, then the classifier."""
    schema: Schema
    calibration: Calibration | None = None
    members: Sequence[tuple[float, "Model"]] = ()
    is_geometric: bool = False
    """Which kind of mean a blend takes."""

    @classmethod
    def fit(cls, steps: list[Any], data: "Dataset") -> Self:
        """Fit transformers and then a classifier."""
        return cls.fit_transform(steps, data)[0]

    @classmethod
    def fit_transform(cls, steps: list[Any], data: "Dataset") -> tuple[Self, np.ndarray]:
        """As `fit`, with the rows that the classifier was given."""
        points, labels = data.X, data.labels
        with config_context(
            assume_finite=True, skip_parameter_validation=True, transform_output="default"
        ):
            for step in steps[:-1]:
                points = step.fit_transform(points, labels)
            classes = steps[-1].fit(points, labels).classes_.tolist()
        about = (data.label, data.positive, data.audio, data.notice, data.normalised_by, data.fill)
        return cls(steps, Schema(list(data.features), classes, *about)), points

    @classmethod
    def blend(cls, members: Sequence[tuple[float, "Model"]], features: Sequence[str]) -> Self:
        """The blend needs only those of `features` that some member uses."""
        used = {name for _, member in members for name in member.schema.features}
        schema = replace(members[0][1].schema, features=[name for name in features if name in used])
        fill = {k: v for _, each in members for k, v in (each.schema.fill or {}).items()}
        is_calibrated = all(member.calibration for _, member in members)
        return cls([], replace(schema, fill=fill or None), None, members, is_calibrated)

    def log_proba(self, X: np.ndarray, classes: Sequence[str] | None = None) -> np.ndarray:
        """A column for each of `classes`, which include the model's own; the others get -inf."""
        if fill := self.schema.fill:
            X = np.where(np.isnan(X), [fill[name] for name in self.schema.features], X)
        predict = self._blended if self.members else self._classified
        own = in_chunks(
            lambda rows, out: np.copyto(out, predict(rows)), X, len(self.schema.classes)
        )
        if classes is None or list(classes) == self.schema.classes:
            return own
        log_proba = np.full((len(X), len(classes)), -np.inf)
        log_proba[:, pd.Index(classes).get_indexer(self.schema.classes)] = own
        return log_proba

    def select(self, X: np.ndarray, features: Sequence[str]) -> np.ndarray:
        """The model's own columns of X, whose columns are `features`."""
        if list(features) == self.schema.features:
            return X
        return X.take(pd.Index(features).get_indexer(self.schema.features), axis=1)

    def _classified(self, X: np.ndarray) -> np.ndarray:
        with config_context(transform_output="default"):
            for step in self.steps[:-1]:
                X = step.transform(X)
            scores = self.steps[-1].predict_log_proba(X)
        return self.calibration.apply(scores) if self.calibration else scores

    def _blended(self, X: np.ndarray) -> np.ndarray:
        features = self.schema.features
        parts = ((w, each.log_proba(each.select(X, features))) for w, each in self.members)
        return pool(parts, self.is_geometric)

    def predictions(self, log_proba: np.ndarray) -> pd.DataFrame:
        """The column `label`, then a column `p(CLASS)` for each class."""
        return prediction_frame(log_proba, self.schema.classes)

    def to_bytes(self) -> bytes:
        return npz_bytes({"format_version": FORMAT_VERSION, **self._to_arrays()})

    def _to_arrays(self) -> dict[str, Any]:
        kinds = _step_kinds().items()
        names = [
            next(name for name, kind in kinds if isinstance(step, kind)) for step in self.steps
        ]
        parts = {name: step.to_arrays() for name, step in zip(names, self.steps, strict=True)}
        parts |= {f"member{i}": member._to_arrays() for i, (_, member) in enumerate(self.members)}
        parts["calibration"] = vars(self.calibration) if self.calibration else {}
        arrays = {f"{name}.{key}": array for name in parts for key, array in parts[name].items()}
        content = (
            {"blend": [weight for weight, _ in self.members]} if self.members else {"steps": names}
        )
        arrays |= {"geometric": True} if self.is_geometric else {}
        return {"schema": json.dumps(asdict(self.schema)), **content, **arrays}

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
        used = {name for key in arrays if key.endswith("steps") for name in arrays[key].tolist()}
        if arrays["format_version"] > FORMAT_VERSION or not used <= _step_kinds().keys():
            raise InputError(f"{source} was written by a later accentsep; upgrade to use it")
        return cls._from_arrays(arrays)

    @classmethod
    def _from_arrays(cls, arrays: Mapping[str, Any]) -> Self:
        def part(name: str) -> dict[str, Any]:
            return {
                k.removeprefix(f"{name}."): arrays[k] for k in arrays if k.startswith(f"{name}.")
            }

        return cls(
            [_step_kinds()[name].from_arrays(part(name)) for name in arrays.get("steps", ())],
            from_record(Schema, json.loads(arrays["schema"].item())),
            Calibration(**part("calibration")) if part("calibration") else None,
            [
                (w, cls._from_arrays(part(f"member{i}")))
                for i, w in enumerate(arrays.get("blend", ()))
            ],
            "geometric" in arrays,
        )


def prediction_frame(log_proba: np.ndarray, classes: Sequence[Any]) -> pd.DataFrame:
    frame = pd.DataFrame(np.exp(log_proba), columns=[f"p({name})" for name in classes])
    frame.insert(0, "label", np.array(classes, dtype=object)[log_proba.argmax(axis=1)])
    return frame


def _step_kinds() -> dict[str, Any]:
    own = {name: kind for family in families().values() for name, kind in family.stored.items()}
    scalings = {"log": Logarithm, "rank": Ranks, "scale": Scaler}
    return scalings | {"pca": LinearSpace, "kpca": KernelSpace, "subspaces": ClassSubspaces} | own
