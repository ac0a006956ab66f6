"""What MLflow loads. For a table, this needs only the libraries in `REQUIREMENTS`; keep it so."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from accentsep.errors import InputError
from accentsep.models.model import Model
from accentsep.runtime.console import listing
from accentsep.speakers import normalise_speakers

REQUIREMENTS = ("mlflow-skinny", "numpy", "pandas", "scikit-learn", "scipy")
"""accentsep's own code travels with the model, so that it is never fetched from an index."""
AUDIO = "audio"
"""The column of recordings, which a model fitted on recordings takes in place of its features."""


@dataclass
class ServedModel:
    model: Model

    def predict(self, model_input: pd.DataFrame, params: object = None) -> pd.DataFrame:
        return self.model.predictions(self.log_proba(model_input))

    def log_proba(self, model_input: pd.DataFrame) -> np.ndarray:
        """A row for each row. A recording that is cut into windows gets their mean."""
        schema = self.model.schema
        if not (absent := [name for name in schema.features if name not in model_input]):
            X, rows = (
                model_input[schema.features].to_numpy(dtype=float),
                np.arange(len(model_input)),
            )
        elif schema.audio and AUDIO in model_input:
            from accentsep.audio.serving import measure

            tables = measure(model_input[AUDIO], schema.audio, schema.features)
            X, rows = np.concatenate(tables), np.repeat(range(len(tables)), [*map(len, tables)])
        else:
            instead = f", or recordings in the column {AUDIO!r}" if schema.audio else ""
            raise InputError(f"The model needs the columns {listing(absent, 4)}{instead}")
        if speakers := schema.normalised_by:
            X = normalise_speakers(X, model_input[speakers].to_numpy()[rows])
        log_proba = self.model.log_proba(X)
        if len(rows) > len(model_input):
            with np.errstate(divide="ignore"):
                log_proba = np.log(pd.DataFrame(np.exp(log_proba)).groupby(rows).mean().to_numpy())
        return log_proba

    def audio_requirements(self) -> list[str]:
        """What it takes to measure recordings; nothing if they cannot give all the features."""
        from accentsep.audio.settings import needed_by

        schema = self.model.schema
        with suppress(InputError):
            sets = needed_by(schema.audio or {}, schema.features)[0]
            own = {name for each in sets for name in each.requirements}
            return sorted({"av", "pydantic", "soxr", *own})
        return []


def _load_pyfunc(path: str) -> ServedModel:
    """MLflow calls this by name, and stored models name this module."""
    return ServedModel(Model.from_bytes(Path(path).read_bytes()))
