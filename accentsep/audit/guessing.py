"""Which column is the label, and which is named as the speakers, when no option says."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from accentsep.audit import names
from accentsep.audit.giveaways import misfits
from accentsep.errors import InputError
from accentsep.runtime.console import listing

if TYPE_CHECKING:
    from accentsep.data.sheet import Column, Sheet

_FEW_VALUES = 50
"""Whole numbers with more distinct values than this are measurements, not codes."""


def guess_label(sheet: Sheet, free: list[Column], most_classes: int) -> Column:
    """The column named like "label" or "class", or else the only one that could be a label."""
    plain = [column for column in free if names.is_plain_label(column.name)]
    plain = [c for c in plain if c.is_whole or not c.is_numeric or c.distinct <= _FEW_VALUES]
    candidates = plain or _candidates(sheet, free, most_classes)
    candidates = [c for c in candidates if not any(_is_code_for(c, other) for other in candidates)]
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


def _candidates(sheet: Sheet, free: list[Column], most_classes: int) -> list[Column]:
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
            names.is_label(column.name) or column.distinct <= min(most_classes, rows * 2 / 3)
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


def _is_code_for(column: Column, label: Column) -> bool:
    """Whether the column only numbers a text label's classes, or divides them into many groups."""
    if label.is_numeric or column is label:
        return False
    renumbers = column.is_numeric and column.distinct == label.distinct
    divides = column.distinct >= 4 * label.distinct and not names.is_label(column.name)
    everywhere = np.ones(len(column.cells), dtype=bool)
    return (renumbers or divides) and not misfits(
        column.encode(everywhere)[0], label.encode(everywhere)[0]
    )


def named_speakers(sheet: Sheet, free: list[Column]) -> Column | None:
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
