"""Options that change how models see a table that has been read."""

from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

import pandas as pd

from accentsep.audit.groups import WHOLE
from accentsep.data.dataset import Dataset
from accentsep.errors import InputError
from accentsep.runtime.console import listing
from accentsep.speakers import normalise_speakers


def with_feature_sets(data: Dataset, given: Sequence[str]) -> Dataset:
    """Each of `given` is NAME=GLOB, or NAME=GLOB,GLOB. One word may hold several sets."""
    sets: dict[str, set[int]] = {}
    name = ""
    for part in (part.strip() for word in given for part in word.split(",")):
        *named, pattern = part.split("=", 1)
        if not (name := named[0] if named else name):
            raise InputError(f"`feature_sets` takes NAME=GLOB, such as formants=F*, not {part!r}")
        matches = {
            i
            for i, each in enumerate(data.features)
            if each == pattern or fnmatchcase(each, pattern)
        }
        if not matches:
            raise InputError(
                f"in `feature_sets`, {pattern!r} matches none of {listing(data.features)}"
            )
        sets.setdefault(name, set()).update(matches)
    return replace(data, feature_sets={name: tuple(sorted(each)) for name, each in sets.items()})


def normalised(data: Dataset) -> Dataset:
    """Each feature standardised within each speaker. The labels only decide whether to refuse."""
    if data.groups is None or data.group is None:
        raise InputError("`normalise='speaker'` needs speakers; name their column with `group`")
    speakers = data.text[data.group].to_numpy()
    if data.decisions.pattern != WHOLE:
        raise InputError(
            f"`normalise='speaker'` needs a column of speakers, and {data.group!r} only contains "
            "them; make one with `parse`"
        )
    classes = pd.Series(data.y).groupby(speakers).nunique()
    if alone := [repr(name) for name in classes.index[classes == 1]]:
        raise InputError(
            "`normalise='speaker'` would erase the class of a speaker who has only one, as do "
            f"{listing(alone, 4)}; leave it out"
        )
    return replace(data, X=normalise_speakers(data.X, speakers), normalised_by=data.group)
