"""Labels as written, to classes."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from accentsep.data import limits, numbers
from accentsep.data.sheet import Column, Sheet, quote
from accentsep.errors import InputError
from accentsep.runtime.console import listing


def encode_classes(
    sheet: Sheet, label: Column, rows: np.ndarray, positive: str | None
) -> tuple[np.ndarray, tuple[str, ...], str | None]:
    """Each row's class code, the classes, and `positive` as the table writes it."""
    codes, written = label.encode(rows)
    measured = len(written) > 20 and 2 * len(written) > len(codes)
    if measured or len(written) > limits.CLASSES:
        why = "too many to be classes" if measured else f"over the limit of {limits.CLASSES:,}"
        raise InputError(
            f"{label} has {len(written):,} distinct values in {len(codes):,} rows, {why}; "
            "give `label` the column of classes"
        )
    if len(written) < 2:
        raise InputError(
            f"{sheet.name} has only one class, {quote(written[0])}, in {label}; "
            "at least two are needed, so add rows or give another `label`"
        )
    sheet.notes += near_duplicates(written, "Labels", "classes")
    if lone := [quote(written[code]) for code in np.flatnonzero(np.bincount(codes) == 1)]:
        sheet.notes.append(f"Classes with a single row, which may be slips: {listing(lone)}.")
    if positive is not None:
        (positive,) = numbers.respell([str(positive)], written)
        if positive not in written:
            raise InputError(
                f"{label} has no class {quote(positive)}; "
                f"give `positive` one of {listing(map(quote, _in_order(written)), 26)}"
            )
        written = _against_rest(written, positive)
    classes = _in_order(written)
    return np.array([classes.index(name) for name in written])[codes], classes, positive


def match_classes(
    written: list[str], classes: Sequence[str], positive: str | None, notes: list[str]
) -> list[str]:
    """New rows' distinct labels as a fitted model's classes; unknown ones stay as they are."""
    written = numbers.respell(written, classes)
    if positive is None:
        return written
    # The model does not know which labels made up the rest, so a misspelt one would hide there.
    if rest := [quote(name) for name in _in_order(written) if name not in classes]:
        absent = "" if positive in written else f"No row has the label {quote(positive)}. "
        notes.append(f"{absent}Labels counted as 'not {positive}': {listing(rest, 26)}.")
    return _against_rest(written, positive)


def near_duplicates(names: list[str], subject: str, noun: str) -> list[str]:
    """Notes on names that differ only by case, or in how a number is written."""
    alike: dict[str | float, list[str]] = defaultdict(list)
    for name in names:
        alike[numbers.value_or_text(name.casefold())].append(name)
    notes = []
    for kind, how in ((str, "by case"), (float, "in how a number is written")):
        sets = [same for key, same in alike.items() if len(same) > 1 and isinstance(key, kind)]
        if sets:
            found = listing(" and ".join(map(quote, same)) for same in sets)
            notes.append(f"{subject} that differ only {how} are separate {noun}: {found}.")
    return notes


def _against_rest(labels: Sequence[str], positive: str) -> list[str]:
    return [label if label == positive else f"not {positive}" for label in labels]


def _in_order(labels: Sequence[str]) -> tuple[str, ...]:
    """The distinct labels, sorted by value if all are numbers."""
    values = {label: numbers.value_or_text(label) for label in sorted(labels)}
    numeric = all(isinstance(value, float) for value in values.values())
    return tuple(sorted(values, key=values.__getitem__) if numeric else values)
