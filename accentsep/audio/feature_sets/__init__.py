"""One module for each feature set: `NAME.py` holds a subclass of `FeatureSet` called `Features`.

Reading a table imports these modules for their column names, so they import slow or optional
libraries only inside `extract`.
"""

import pkgutil
from abc import abstractmethod
from importlib import import_module
from typing import ClassVar

import numpy as np
from pydantic import BaseModel, ConfigDict, PositiveInt

from accentsep.errors import InputError
from accentsep.runtime.console import listing


class FeatureSet(BaseModel):
    """The fields are the set's options: numbers, booleans or text. Tables and models store them.

    An option added later needs a default that gives the same numbers as before.
    """

    # Options that a later accentsep stored are kept, so that its tables can still be read.
    model_config = ConfigDict(frozen=True, extra="allow", allow_inf_nan=False)

    version: PositiveInt = 1
    """Raised whenever the same options come to give other numbers."""
    sample_rate: PositiveInt = 16000
    """The rate in Hz of the samples that `extract` gets."""
    upsamples: ClassVar[bool] = False
    """Whether a recording with a lower rate is resampled, instead of refused."""

    @property
    def name(self) -> str:
        return type(self).__module__.rpartition(".")[2]

    @abstractmethod
    def columns(self) -> list[str]:
        """The names of the numbers, which no other set may use."""

    @abstractmethod
    def extract(self, samples: np.ndarray) -> np.ndarray:
        """A number for each column, from mono samples. An InputError says why they are unusable."""

    def describe(self) -> str:
        """What the numbers are, as part of a sentence."""
        return f"the {self.name} features"


def find_feature_set(name: str, remedy: str) -> type[FeatureSet]:
    known = [module.name for module in pkgutil.iter_modules(__path__)]
    if name not in known:
        raise InputError(f"the feature set {name!r} is not one of {listing(known)}; {remedy}")
    return import_module(f"{__name__}.{name}").Features
