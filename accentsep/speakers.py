"""Standardising each feature within each speaker (Lobanov's normalisation). It uses no labels."""

from typing import Any

import numpy as np
import pandas as pd

from accentsep.errors import InputError
from accentsep.runtime.console import count

FEWEST_ROWS = 5


def normalise_speakers(X: np.ndarray, speakers: Any) -> np.ndarray:
    codes, names = pd.factorize(np.asarray(speakers), use_na_sentinel=False)
    if (sizes := np.bincount(codes)).min() < FEWEST_ROWS:
        raise InputError(
            f"speaker {str(names[sizes.argmin()])!r} has {count(sizes.min(), 'row')}, and "
            f"normalising by speaker needs at least {FEWEST_ROWS} of each, from several classes"
        )
    rows = pd.DataFrame(X).groupby(codes)
    deviations = rows.transform("std").to_numpy()
    return (X - rows.transform("mean").to_numpy()) / np.where(deviations > 0, deviations, np.inf)
