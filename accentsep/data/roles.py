"""Gives each column its role: the label, the group, a feature, or set aside for a reason."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from accentsep.audio.feature_sets import FeatureSet
from accentsep.audit import names
from accentsep.audit.columns import non_features
from accentsep.audit.guessing import guess_label, named_speakers
from accentsep.data import limits, stamp
from accentsep.data.sheet import Column, Sheet
from accentsep.errors import InputError
from accentsep.options import listed


@dataclass
class Roles:
    label: Column
    group: Column | None
    features: list[Column]
    set_aside: dict[Column, str]
    kept: list[Column]
    """The features that the audit may not set aside."""
    dropped: list[Column]


def assign(sheet: Sheet, sets: list[FeatureSet], options: Mapping[str, Any]) -> Roles:
    """`sets` are the feature sets that made the table from recordings, if any did."""
    dropped, kept, only = (
        sheet.find_all(options.get(key) or (), key) for key in ("drop", "keep", "features")
    )
    kept += [column for column in only if column.name in listed(options["features"])]
    label = None if options.get("label") is None else sheet.find(options["label"], "label")
    group, finds_group = chosen_group(sheet, options.get("group")), options.get("group") is None
    check_one_role({"`label`": [label], "`group`": [group], "`drop`": dropped, "`keep`": kept})
    parsed = {c.name: c for c in sheet.columns if c.parsed and c not in (label, group, *dropped)}
    label = label or parsed.get("label")
    group = parsed.get("speaker") if finds_group else group
    measured = stamp.measured_columns(sheet, sets)

    given = {label, group, *dropped, *kept, *measured}
    free = [column for column in sheet.columns if column not in given]
    if label is None:
        label = find_label(sheet, [c for c in free if c not in only or names.is_label(c.name)])
        free.remove(label)
    if finds_group and not group and (group := find_group(sheet, free)):
        free.remove(group)

    unasked = {*sheet.columns} - {*only, *kept, label, group} if only else ()
    aside = dict.fromkeys(unasked, "not among the given features")
    aside |= dict.fromkeys(free if sets else (), "not measured from the recordings")
    aside |= non_features(sheet, free) | dict.fromkeys(dropped, "dropped")
    if stamps := stamp.column(sheet):
        aside[stamps] = "how the features were made"
    features = [c for c in sheet.columns if c not in aside and c not in (label, group)]
    # A stretch's times repeat in every recording, and are no groups.
    dropped += [c for c in free if sets and (names.is_start(c.name) or names.is_end(c.name))]
    return Roles(label, group, features, aside, [*kept, *measured], dropped)


def chosen_group(sheet: Sheet, word: str | None) -> Column | None:
    if word is None or (str(word).lower() == "none" and not sheet.named(word)):
        return None
    return sheet.find(word, "group")


def check_one_role(given: dict[str, list]) -> None:
    options: dict[Column, str] = {}
    for option, columns in given.items():
        for column in filter(None, columns):
            if options.setdefault(column, option) != option:
                raise InputError(f"{column} is given to {options[column]} and {option}; choose one")


def find_label(sheet: Sheet, free: list[Column]) -> Column:
    if stamp.column(sheet):
        free = [column for column in free if not _locates_recording(column)]
    return guess_label(sheet, free, limits.CLASSES)


def _locates_recording(column: Column) -> bool:
    """Whether `features` wrote the column to say where a row's sound is and how it was measured."""
    name = column.name
    return name in ("file", "group", stamp.COLUMN) or names.is_start(name) or names.is_end(name)


def find_group(sheet: Sheet, free: list[Column]) -> Column | None:
    """The column named like a speaker, or the groups that came with arrays or recordings."""
    given = sheet.named("group")
    if given in free and (stamp.column(sheet) or (sheet.in_memory and given.nominal)):
        return given
    return named_speakers(sheet, free)
