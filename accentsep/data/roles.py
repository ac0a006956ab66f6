"""Gives each column its role: the label, the group, a feature, or set aside for a reason."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from accentsep.audio.feature_sets import FeatureSet
from accentsep.audit import names
from accentsep.audit.columns import is_code_for, non_features
from accentsep.data import limits, stamp
from accentsep.data.sheet import Column, Sheet
from accentsep.errors import InputError
from accentsep.options import listed
from accentsep.runtime.console import listing

_FEW_VALUES = 50
"""Whole numbers with more distinct values than this are measurements, not codes."""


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
    """The column named like "label" or "class", or else the only one that could be a label."""
    if stamp.column(sheet):
        free = [column for column in free if not _locates_recording(column)]
    plain = [column for column in free if names.is_plain_label(column.name)]
    plain = [c for c in plain if c.is_whole or not c.is_numeric or c.distinct <= _FEW_VALUES]
    candidates = plain or _candidates(sheet, free)
    candidates = [c for c in candidates if not any(is_code_for(c, other) for other in candidates)]
    is_guess = all(c.is_numeric and not names.is_label(c.name) for c in candidates)
    if len(candidates) == 1 and not (is_guess and sheet.elsewhere):
        return candidates[0]
    if candidates:
        found = listing(f"{column} ({column.distinct:,} values)" for column in candidates)
        example = next((c for c in candidates if not c.is_numeric), candidates[-1])
        raise InputError(
            f"The label of {sheet.name} could be {found}; "
            f"choose one, as in {example.given_to('label')}{sheet.elsewhere}"
        )
    constant = [c for c in free if c.distinct == 1]
    if likely := [c for c in constant if not c.is_numeric or names.is_label(c.name)]:
        return likely[0]  # `encode_classes` then reports that it has one class.
    speakers = [f" ({c.given_to('label')} for speakers)" for c in free if _is_speaker(c)]
    raise InputError(
        f"No column of {sheet.name} looks like a label{''.join(speakers[:1])}; give `label` a "
        f"number from 1 to {len(sheet.columns)}"
        + (f" or one of {listing(sheet.columns)}" if sheet.has_header else "")
        + sheet.elsewhere
    )


def _locates_recording(column: Column) -> bool:
    """Whether `features` wrote the column to say where a row's sound is and how it was measured."""
    name = column.name
    return name in ("file", "group", stamp.COLUMN) or names.is_start(name) or names.is_end(name)


def _candidates(sheet: Sheet, free: list[Column]) -> list[Column]:
    rows = len(sheet.lines)
    texts, codes = [], []
    for column in free:
        if column.is_numeric and not column.is_whole:
            continue
        if _is_speaker(column) or column.distinct < 2:
            continue
        if names.is_id(column.name) and not names.is_label(column.name):
            continue
        if column.is_numeric:
            if column.distinct <= min(_FEW_VALUES, rows / 2):
                codes.append(column)
        elif 2 * column.blank.sum() < rows and (
            names.is_label(column.name) or column.distinct <= min(limits.CLASSES, rows * 2 / 3)
        ):
            texts.append(column)
    # Where small whole numbers are the rule, they are measurements and the text is the label.
    small = sum(column.is_whole and np.ptp(column.finite) <= _FEW_VALUES for column in free)
    if texts and 2 * small > sum(column.is_numeric for column in free) >= 3:
        codes = [column for column in codes if names.is_label(column.name)]
    named = [column for column in texts + codes if names.is_label(column.name)]
    pool = {*texts, *(named or codes)}
    likely = {column for column in pool if not names.is_design(column.name)}
    if likely & {*texts, *named}:
        pool = likely
    return sorted(pool, key=lambda column: column.number)


def find_group(sheet: Sheet, free: list[Column]) -> Column | None:
    """The column named like a speaker, or the groups that came with arrays or recordings."""
    given = sheet.named("group")
    if given in free and (stamp.column(sheet) or (sheet.in_memory and given.nominal)):
        return given
    speakers = [column for column in free if _is_speaker(column) and column.distinct > 1]
    everywhere = np.ones(len(sheet.lines), dtype=bool)
    if len({column.encode(everywhere)[0].tobytes() for column in speakers}) > 1:
        raise InputError(
            f"The speakers of {sheet.name} could be {listing(speakers)}; choose one, as in "
            f"{speakers[0].given_to('group')}, or give `group='none'`"
        )
    return speakers[0] if speakers else None


def _is_speaker(column: Column) -> bool:
    return names.is_speaker(column.name) and (column.is_whole or not column.is_numeric)
