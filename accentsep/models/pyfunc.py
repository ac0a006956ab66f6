"""What MLflow loads. This needs only the libraries in `REQUIREMENTS`; keep it so."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from accentsep.models.model import Model
from accentsep.speakers import normalise_speakers

REQUIREMENTS = ("mlflow-skinny", "numpy", "pandas", "scikit-learn", "scipy")
"""accentsep's own code travels with the model, so that it is never fetched from an index."""


@dataclass
class ServedModel:
    model: Model

    def predict(self, model_input: pd.DataFrame, params: object = None) -> pd.DataFrame:
        X = model_input[self.model.schema.features].to_numpy(dtype=float)
        if speakers := self.model.schema.normalised_by:
            X = normalise_speakers(X, model_input[speakers])
        return self.model.predictions(self.model.log_proba(X))


def _load_pyfunc(path: str) -> ServedModel:
    """MLflow calls this by name, and stored models name this module."""
    return ServedModel(Model.from_bytes(Path(path).read_bytes()))
