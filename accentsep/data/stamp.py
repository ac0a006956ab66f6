"""How a table made from recordings carries its audio settings: in every row of one column.

A column survives copying, sorting, joining and re-saving in a spreadsheet, as a comment or a
second file would not.
"""

import re

import pyarrow.compute as pc

from accentsep.audio.feature_sets import FeatureSet
from accentsep.audio.settings import from_text
from accentsep.data.sheet import Column, Sheet, quote
from accentsep.errors import InputError
from accentsep.runtime.console import listing

COLUMN = "audio_settings"
_ESCAPED_FORMULA = r"^'([-=+@])"


def column(sheet: Sheet) -> Column | None:
    return sheet.named(COLUMN)


def read(sheet: Sheet, allow_mixed: bool = False) -> list[FeatureSet]:
    """The table's feature sets, if `features` wrote it. Its text is then unescaped."""
    if (stamps := column(sheet)) is None:
        return []
    cells = stamps.text.unique().to_pylist()
    if len(cells) > 1 and not allow_mixed:
        raise InputError(
            f"{sheet.name} mixes features made with different settings "
            f"({listing(map(quote, cells), 2)}); run accentsep features once on all the recordings"
        )
    try:
        sets = [each for cell in filter(None, cells) for each in from_text(cell, sheet.name)]
    except InputError:
        raise
    except ValueError:
        sets = []
    if not sets:
        raise InputError(
            f"{sheet.name} has {quote(cells[0])} under {COLUMN}, which accentsep did not write; "
            "run accentsep features again, or remove that column"
        )
    measured = measured_columns(sheet, sets)
    for other in sheet.columns:
        if other not in measured:
            other.text = pc.replace_substring_regex(other.text, _ESCAPED_FORMULA, r"\1")
    return sets


def window(sheet: Sheet) -> float | None:
    """The seconds in each window, if those are the rows of a table that `read` accepts."""
    stamps = column(sheet)
    found = stamps and re.search(r" window=(\S+)$", stamps.text[0].as_py())
    return float(found[1]) if found else None


def replaced_columns(sheet: Sheet, sets: list[FeatureSet]) -> set[Column]:
    """What new features replace, when an earlier table of features serves as a manifest."""
    return measured_columns(sheet, sets + read(sheet, allow_mixed=True)) | {
        *filter(None, [column(sheet)])
    }


def measured_columns(sheet: Sheet, sets: list[FeatureSet]) -> set[Column]:
    return {found for each in sets for name in each.columns() if (found := sheet.named(name))}
