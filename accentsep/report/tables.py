"""A table's cells as text, for the page and for LaTeX."""

import re
from typing import Any

import pandas as pd

_LATEX_WORDS = {
    "\\": "backslash",
    "^": "asciicircum",
    "~": "asciitilde",
    "<": "less",
    ">": "greater",
    "|": "bar",
}
_LATEX = {
    **{ord(sign): rf"\text{word}{{}}" for sign, word in _LATEX_WORDS.items()},
    **{ord(sign): f"\\{sign}" for sign in "&%$#_{}"},
    **{ord(sign): f"{{{sign}}}" for sign in "[*"},  # or the row above would take it as an option
}


def cells(frame: pd.DataFrame) -> list[tuple[str, ...]]:
    return [*zip(*(_column(column) for _, column in frame.items()), strict=True)]


def is_numeric(frame: pd.DataFrame) -> list[bool]:
    return [pd.api.types.is_numeric_dtype(kind) for kind in frame.dtypes]


def _column(column: pd.Series) -> list[str]:
    """One format for a whole column, so that its digits line up."""
    form = "{}"
    if pd.api.types.is_float_dtype(column):
        sizes = column.abs()
        form = "{:.3g}" if sizes.max() > 1e9 else "{:,.3f}" if (column % 1).any() else "{:,.0f}"
    return ["" if pd.isna(value) else _cell(form, value) for value in column]


def _cell(form: str, value: Any) -> str:
    """A small number keeps its digits, where the column's format would show it as nothing."""
    is_small = form == "{:,.3f}" and 0 < abs(value) < 0.01
    return f"{value:.3g}" if is_small else form.format(value)


def latex(frame: pd.DataFrame, caption: str) -> str:
    """A `table` environment that needs no package."""
    head, *body = (
        " & ".join(map(_escaped, row)) + r" \\" for row in [frame.columns, *cells(frame)]
    )
    columns = "".join("r" if numeric else "l" for numeric in is_numeric(frame))
    return "\n".join(
        [
            r"\begin{table}\centering",
            rf"\caption{{{_escaped(caption)}}}",
            rf"\begin{{tabular}}{{{columns}}}",
            *(r"\hline", head, r"\hline", *body, r"\hline"),
            "\\end{tabular}\n\\end{table}\n",
        ]
    )


def _escaped(text: object) -> str:
    return re.sub(r"[\s\x00-\x1f]+", " ", str(text)).translate(_LATEX)
