"""Gives each column its role: the label, the group, a feature, or set aside for a reason."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from accentsep.audio.feature_sets import FeatureSet
from accentsep.data import limits, names, stamp
from accentsep.data.sheet import Column, Sheet
from accentsep.errors import InputError
from accentsep.runtime.console import listing

BLOCK_CODE = "looks like a code for blocks of rows"
_FEW_VALUES = 50
"""Whole numbers with more distinct values than this are measurements, not codes."""
_COUNTER_ROWS = 6
_PATTERN_ROWS = 20
"""With fewer rows than these, measurements often look like a counter, or an id, by chance."""


@dataclass
class Roles:
    label: Column
    group: Column | None
    features: list[Column]
    set_aside: dict[Column, str]


def assign(
    sheet: Sheet,
    sets: list[FeatureSet],
    label_name: str | None,
    group_name: str | None,
    drop: Any,
    keep: Any,
) -> Roles:
    """`sets` are the feature sets that made the table from recordings, if any did."""
    dropped, kept = sheet.find_all(drop, "drop"), sheet.find_all(keep, "keep")
    label = None if label_name is None else sheet.find(label_name, "label")
    group = chosen_group(sheet, group_name)
    check_one_role({"`label`": [label], "`group`": [group], "`drop`": dropped, "`keep`": kept})
    parsed = {c.name: c for c in sheet.columns if c.parsed and c not in (label, group, *dropped)}
    label = label or parsed.get("label")
    group = parsed.get("speaker") if group_name is None else group
    measured = stamp.measured_columns(sheet, sets)

    given = {label, group, *dropped, *kept, *measured}
    free = [column for column in sheet.columns if column not in given]
    if label is None:
        label = find_label(sheet, free)
        free.remove(label)
    if group_name is None and not group and (group := find_group(sheet, free)):
        free.remove(group)

    aside = dict.fromkeys(dropped, "dropped")
    fractional = sum(column.is_numeric and not column.is_whole for column in free)
    codes_stand_out = not sheet.in_memory and 2 * fractional > len(free)
    for column in free:
        if reason := why_not_feature(sheet, column):
            aside[column] = reason
        elif sets:
            aside[column] = "not measured from the recordings"
        elif codes_stand_out and _is_block_code(column):
            aside[column] = BLOCK_CODE
    features = [
        column for column in sheet.columns if column not in aside and column not in (label, group)
    ]
    if not features:
        found = listing(f"{column}: {reason}" for column, reason in aside.items())
        raise InputError(
            f"{sheet.name} has no numeric feature columns ({found or 'only the label'}); "
            "give it some, or use `keep` for one that was set aside"
        )
    return Roles(label, group, features, dict(sorted(aside.items(), key=lambda i: i[0].number)))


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


def why_not_feature(sheet: Sheet, column: Column) -> str | None:
    """The reason, if the column's name or content shows that it is no measurement."""
    if column is stamp.column(sheet):
        return "how the features were made"
    if not column.is_numeric:
        if column.blank.all():
            return "empty"
        return "text unique to each row" if column.is_unique else "text"
    if names.is_speaker(column.name) and column.is_whole:
        return "named like a speaker"
    if reason := _identifies_rows(sheet, column):
        return reason
    if column.is_whole and names.is_design(column.name):
        return "named like part of the study's design"
    if column.is_whole and names.is_label(column.name) and len(column.name) > 1:
        return "named like a label"
    return None


def _identifies_rows(sheet: Sheet, column: Column) -> str | None:
    if column.number == 1 and not column.named and sheet.has_header and not sheet.in_memory:
        return "a saved index"
    if names.is_id(column.name) and (column.is_whole or names.is_exact_id(column.name)):
        return "named like an id"
    if not column.is_whole:
        return None
    values = column.finite
    if column.distinct == len(values) >= _COUNTER_ROWS and np.ptp(values) == len(values) - 1:
        return "a row counter"
    if len(values) < _PATTERN_ROWS or column.distinct < 0.9 * len(values):
        return None
    if (np.diff(values) > 0).all():
        return "a row counter"
    leads = column.number == 1 and not column.named and not sheet.in_memory
    return "looks like an id" if leads and np.median(values) >= 10_000 else None


def _is_block_code(column: Column) -> bool:
    """An unnamed whole number that stays the same for long runs: a speaker, a session, a split."""
    if column.named or not column.is_whole or len(column.finite) < _PATTERN_ROWS:
        return False
    runs = 1 + np.count_nonzero(np.diff(column.finite))
    commonest = np.unique(column.finite, return_counts=True)[1].max()
    return bool(10 * runs <= len(column.finite) and commonest < 0.8 * len(column.finite))


def find_label(sheet: Sheet, free: list[Column]) -> Column:
    """The column named like "label" or "class", or else the only one that could be a label."""
    if stamp.column(sheet):
        free = [column for column in free if not _locates_recording(column)]
    plain = [column for column in free if names.is_plain_label(column.name)]
    plain = [c for c in plain if c.is_whole or not c.is_numeric or c.distinct <= _FEW_VALUES]
    candidates = plain or _candidates(sheet, free)
    if len(candidates) == 1:
        return candidates[0]
    if candidates:
        found = listing(f"{column} ({column.distinct:,} values)" for column in candidates)
        example = next((c for c in candidates if not c.is_numeric), candidates[-1])
        raise InputError(
            f"The label of {sheet.name} could be {found}; "
            f"choose one, as in {example.given_to('label')}"
        )
    constant = [c for c in free if c.distinct == 1]
    if likely := [c for c in constant if not c.is_numeric or names.is_label(c.name)]:
        return likely[0]  # `encode_classes` then reports that it has one class.
    speakers = [f" ({c.given_to('label')} for speakers)" for c in free if _is_speaker(c)]
    raise InputError(
        f"No column of {sheet.name} looks like a label{''.join(speakers[:1])}; give `label` a "
        f"number from 1 to {len(sheet.columns)}"
        + (f" or one of {listing(sheet.columns)}" if sheet.has_header else "")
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
