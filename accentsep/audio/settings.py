"""Feature sets and their options as one flat mapping, which tables and models store.

Format 2 is `format=2 mfcc.version=1 mfcc.n_mfcc=12 ...`. Format 1 holds only the three options of
the first MFCCs and no format number; it is written whenever it can say everything.
`window=SECONDS` follows if the rows are windows.
"""

import math
import shlex
from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import ValidationError

from accentsep.audio.feature_sets import FeatureSet, find_feature_set
from accentsep.errors import InputError
from accentsep.runtime.console import listing

FORMAT = 2
_FORMAT_1 = ("sample_rate", "n_mfcc", "silence_db")


def choose(names: Sequence[str], qualified: Sequence[str] = (), **shared: Any) -> list[FeatureSet]:
    """The sets that a user names. `shared` options go to every set that has them.

    A `qualified` option is written SET.OPTION=VALUE.
    """
    if not names:
        raise InputError("`extract` needs a feature set, such as mfcc")
    kinds = {name: find_feature_set(name, "give `extract` one of those") for name in names}
    options: dict[str, dict[str, Any]] = {name: {} for name in kinds}
    given = [(key, value) for key, value in shared.items() if value is not None]
    for key, value in [*given, *(word.partition("=")[::2] for word in qualified)]:
        owner, _, option = key.rpartition(".")
        takers = [n for n in kinds if owner in ("", n) and option in kinds[n].model_fields]
        if not takers or option == "version":
            raise InputError(f"no feature set given to `extract` has the option {key!r}; drop it")
        for name in takers:
            options[name][option] = value
    try:
        return [kind(**options[name]) for name, kind in kinds.items()]
    except ValidationError as error:
        first = error.errors()[0]
        at, cause = ".".join(map(str, first["loc"])) or "an option", first["msg"].lower()
        shown = f"`{at}`" if at in shared else at
        raise InputError(f"{shown} cannot be {first['input']!r}: {cause}") from None


def to_settings(sets: Sequence[FeatureSet], window: float | None = None) -> dict[str, Any]:
    flat = {f"{s.name}.{key}": value for s in sets for key, value in s.model_dump().items()}
    if window:
        return {"format": FORMAT, **flat, "window": window}
    if [each.name for each in sets] == ["mfcc"] and sets[0].version == 1:
        first = {key: flat[f"mfcc.{key}"] for key in _FORMAT_1}
        if from_settings(first, "") == list(sets):
            return first
    return {"format": FORMAT, **flat}


def from_settings(settings: Mapping[str, Any], owner: str) -> list[FeatureSet]:
    """The sets that a table or model, the `owner`, stored. Absent options take their defaults."""
    options: dict[str, dict[str, Any]] = {}
    if str(number := settings.get("format", 1)).isdecimal() and int(number) > FORMAT:
        raise InputError(f"{owner} has audio settings from a later accentsep; upgrade to use it")
    for key, value in settings.items():
        if key not in ("format", "window"):
            name, _, option = key.rpartition(".")
            options.setdefault(name or "mfcc", {"version": 1})[option] = value
    remedy = f"{owner} was made with it, so upgrade accentsep"
    return [find_feature_set(name, remedy)(**own) for name, own in options.items()]


def needed_by(
    settings: Mapping[str, Any], features: Sequence[str]
) -> tuple[list[FeatureSet], list[int]]:
    """The least that gives a model's `features`, and where each stands among those columns."""
    wanted = dict.fromkeys(name.lower() for name in features)
    stored = from_settings(settings, "the model")
    sets = [s.shortened(wanted) for s in stored if wanted.keys() & map(str.lower, s.columns())]
    measured = (name.lower() for each in sets for name in each.columns())
    position = {name: at for at, name in enumerate(measured)}
    if others := [repr(name) for name in features if name.lower() not in position]:
        raise InputError(
            f"The model also needs {listing(others)}, which recordings do not give; "
            "make a table with accentsep features and add them"
        )
    for each in sets:
        if each.model_extra or each.version != type(each).model_fields["version"].default:
            raise InputError(
                f"The model needs {as_text(to_settings([each]))}, which this accentsep does not "
                "compute; use the accentsep that made its table, or make the table and model again"
            )
    return sets, [position[name] for name in wanted]


def as_text(settings: Mapping[str, Any]) -> str:
    return shlex.join(f"{key}={value}" for key, value in settings.items())


def from_text(text: str, owner: str) -> list[FeatureSet]:
    """The sets that `as_text` wrote. Any other text is a ValueError."""
    settings = dict(word.split("=", 1) for word in shlex.split(text))
    complete = "format" in settings or settings.keys() >= set(_FORMAT_1)
    if not complete or not (sets := from_settings(settings, owner)):
        raise ValueError(text)
    if not 0 < float(settings.get("window", 1)) < math.inf:
        raise ValueError(text)
    return sets
