"""One module for each feature set: `NAME.py` holds a subclass of `FeatureSet` called `Features`.

Reading a table imports these modules for their column names, so they import slow or optional
libraries only inside `extract`.
"""

import pkgutil
from abc import abstractmethod
from collections.abc import Collection, Iterable
from importlib import import_module
from typing import ClassVar, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, PositiveInt

from accentsep.errors import InputError
from accentsep.runtime.console import listing

SILENT_PEAK = 3e-4
"""About -70 dB of full scale, above the dither of a 16-bit file."""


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
    requirements: ClassVar[tuple[str, ...]] = ()
    """The packages that `extract` imports. A logged model lists them."""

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

    def parts(self) -> dict[str, list[str]]:
        """The named sets of columns that a study chooses among."""
        return {self.name: self.columns()}

    def resolved(self, rates: Iterable[int]) -> Self:
        """With every option filled in, for recordings made at these rates."""
        return self

    def shortened(self, needed: Collection[str]) -> Self:
        """The cheapest set that gives the `needed` columns. Its own are the first of this one's."""
        return self

    def cache_key(self) -> str:
        """Whatever decides the numbers. A set and its shortened forms have the same."""
        return f"{self.name} {self.model_dump_json()}"

    def cost(self) -> float:
        """About how many seconds one core takes for a second of sound."""
        return 0.01

    def memory(self) -> float:
        """The bytes that `prepare` takes in each of this machine's processes."""
        return 0

    def prepare(self) -> None:
        """Load what `extract` needs. It is called before every file."""


def require_sound(samples: np.ndarray, rate: int, seconds: float) -> None:
    if np.abs(samples).max(initial=0) < SILENT_PEAK:
        raise InputError("is silent")
    if len(samples) < seconds * rate:
        raise InputError(f"has under {seconds * 1000:g} ms of sound")


def find_feature_set(name: str, remedy: str) -> type[FeatureSet]:
    known = [module.name for module in pkgutil.iter_modules(__path__)]
    if name not in known:
        raise InputError(f"the feature set {name!r} is not one of {listing(known)}; {remedy}")
    return import_module(f"{__name__}.{name}").Features
