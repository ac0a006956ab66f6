"""A stored model for use from Python, with scikit-learn's ways of predicting."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from accentsep.errors import InputError
from accentsep.models.model import Model
from accentsep.models.pyfunc import ServedModel

if TYPE_CHECKING:
    from accentsep.data import Dataset


class Predictor:
    """Takes a data frame, whose columns are found by name, or an array of the table's features."""

    def __init__(self, model: Model, data: "Dataset") -> None:
        self._served, self._features = ServedModel(model), list(data.features)
        labels = pd.Series(data.class_values or data.classes, index=data.classes)
        self.classes_: np.ndarray = labels[model.schema.classes].to_numpy()

    def predict(self, rows: Any) -> np.ndarray:
        """Each row's likeliest class, as the training labels gave it."""
        return self.classes_[self.predict_proba(rows).argmax(axis=1)]

    def predict_proba(self, rows: Any) -> np.ndarray:
        """(rows, classes), in the order of `classes_`."""
        if not isinstance(rows, pd.DataFrame):
            if np.shape(rows)[1:] != (len(self._features),):
                raise InputError(
                    f"The model takes rows of {len(self._features):,} features, not an array of "
                    f"shape {np.shape(rows)}; a data frame is matched by its columns' names"
                )
            rows = pd.DataFrame(rows, columns=self._features)
        schema, rows = self._served.model.schema, rows.rename(columns=str)
        if not schema.fill and rows.filter(schema.features).isna().any(axis=None):
            raise InputError("Some rows lack a value; fill them, or train with `missing='impute'`")
        return np.exp(self._served.log_proba(rows))

    def __repr__(self) -> str:
        return f"Predictor({len(self._features):,} features, {len(self.classes_):,} classes)"
