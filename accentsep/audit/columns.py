"""Columns that are no measurements whatever the classes: text, ids, counters and codes."""

from typing import TYPE_CHECKING

import numpy as np

from accentsep.audit import names

if TYPE_CHECKING:
    from accentsep.data.sheet import Column, Sheet

_COUNTER_ROWS = 6
_PATTERN_ROWS = 20
"""With fewer rows than these, measurements often look like a counter, or an id, by chance."""


def why_not_feature(sheet: "Sheet", column: "Column") -> str | None:
    """The reason, if the column's name or content shows that it is no measurement."""
    if not column.is_numeric:
        if column.blank.all():
            return "empty"
        return "text unique to each row" if column.is_unique else "text"
    if names.is_speaker(column.name) and column.is_whole:
        return "named like a speaker"
    if column.number == 1 and not column.named and sheet.has_header and not sheet.in_memory:
        return "a saved index"
    if names.is_id(column.name) and (column.is_whole or names.is_exact_id(column.name)):
        return "named like an id"
    if not column.is_whole:
        return None
    values = column.finite
    if column.distinct == len(values) >= _COUNTER_ROWS and np.ptp(values) == len(values) - 1:
        return "a row counter"
    if len(values) >= _PATTERN_ROWS and column.distinct >= 0.9 * len(values):
        if (np.diff(values) > 0).all():
            return "a row counter"
        leads = column.number == 1 and not column.named and not sheet.in_memory
        if leads and np.median(values) >= 10_000:
            return "looks like an id"
    return "named like part of the study's design" if names.is_design(column.name) else None


def non_features(sheet: "Sheet", columns: "list[Column]") -> "dict[Column, str]":
    """Those of the columns that are no measurements, each with its reason."""
    fractional = sum(column.is_numeric and not column.is_whole for column in columns)
    codes_stand_out = not sheet.in_memory and 2 * fractional > len(columns)
    found = {}
    for column in columns:
        if reason := why_not_feature(sheet, column):
            found[column] = reason
        elif codes_stand_out and _is_block_code(column):
            found[column] = "looks like a code for blocks of rows"
    return found


def _is_block_code(column: "Column") -> bool:
    """An unnamed whole number that stays the same for long runs: a speaker, a session, a split."""
    if column.named or not column.is_whole or len(column.finite) < _PATTERN_ROWS:
        return False
    runs = 1 + np.count_nonzero(np.diff(column.finite))
    commonest = np.unique(column.finite, return_counts=True)[1].max()
    return bool(10 * runs <= len(column.finite) and commonest < 0.8 * len(column.finite))
