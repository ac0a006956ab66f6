"""How a table made from recordings carries its settings: in every row of one column.

A column survives copying, sorting, joining and re-saving in a spreadsheet, as a comment or a
second file would not. Users keep these tables, so the cell's form must stay readable.
"""

import re
from typing import Any

import pyarrow.compute as pc

from accentsep.data.sheet import Column, Sheet, quote
from accentsep.errors import InputError
from accentsep.runtime.console import listing
from accentsep.settings.data import AudioOptions

COLUMN = "audio_settings"
_ESCAPED = r"^'([-=+@])"


def feature_names(options: AudioOptions) -> list[str]:
    orders = range(1, options.n_mfcc + 1)
    return [f"mfcc{order}_{statistic}" for statistic in ("mean", "std") for order in orders]


def is_feature(name: str) -> bool:
    return re.fullmatch("mfcc[0-9]+_(mean|std)", name, re.IGNORECASE) is not None


def cell(settings: dict[str, Any]) -> str:
    return " ".join(f"{key}={value}" for key, value in settings.items())


def column(sheet: Sheet) -> Column | None:
    return sheet.named(COLUMN)


def read(sheet: Sheet) -> dict[str, Any] | None:
    """The table's settings, if `features` wrote it. Its text is then put back as it was given."""
    stamps = column(sheet)
    if stamps is None:
        return None
    cells = stamps.text.unique().to_pylist()
    if len(cells) > 1:
        raise InputError(
            f"{sheet.name} mixes features made with different settings "
            f"({listing(map(quote, cells), 2)}); run accentsep features once on all the recordings"
        )
    try:
        settings = AudioOptions(**dict(word.split("=") for word in cells[0].split())).model_dump()
    except ValueError:
        settings = None
    if settings is None or cell(settings) != cells[0]:
        raise InputError(
            f"{sheet.name} has {quote(cells[0])} under {COLUMN}, which accentsep did not write; "
            "run accentsep features again, or remove that column"
        )
    for other in sheet.columns:
        if not is_feature(other.name):
            other.text = pc.replace_substring_regex(other.text, _ESCAPED, r"\1")
    return settings
