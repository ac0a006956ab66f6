"""The report: one HTML file that needs no network and runs no script."""

import base64
import io
from dataclasses import dataclass, field
from typing import Any, Self

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from PIL import Image

from accentsep.report.summary import Plot, Table
from accentsep.result import Result, jsonable

MOST_ROWS = 80


@dataclass
class Section:
    """A result as the page shows it, in JSON's own types so that it can be stored."""

    title: str
    findings: list[str]
    leading: int = 1
    plots: list[dict[str, Any]] = field(default_factory=list)
    tables: list[dict[str, Any]] = field(default_factory=list)
    values: dict[str, Any] = field(default_factory=dict)
    run_id: str = ""

    @classmethod
    def of(cls, title: str, result: Result, run_id: str = "") -> Self:
        plots = [_plot(plot) for plot in result.plots.values()]
        tables = [_table(table) for table in result.tables.values()]
        leading, values = result.summary.leading, jsonable(result.values)
        return cls(title, [*result.findings], leading, plots, tables, values, run_id)


def _plot(plot: Plot) -> dict[str, Any]:
    wide = Image.open(io.BytesIO(plot.png)).width > 800
    return {"png": base64.b64encode(plot.png).decode(), "caption": plot.caption, "wide": wide}


def _table(table: Table) -> dict[str, Any]:
    frame = table.frame.head(MOST_ROWS)
    return {
        "caption": table.caption,
        "headings": [str(name) for name in frame.columns],
        "numeric": [pd.api.types.is_numeric_dtype(kind) for kind in frame.dtypes],
        "rows": [*zip(*(_cells(column) for _, column in frame.items()), strict=True)],
        "more": len(table.frame) - len(frame),
    }


def _cells(column: pd.Series) -> list[str]:
    """One format for a whole column, so that its digits line up."""
    form = "{}"
    if pd.api.types.is_float_dtype(column):
        sizes = column.abs()
        whole, fine = not (column % 1).any(), sizes[sizes > 0].quantile(0.25) < 0.01
        form = "{:.3g}" if fine or sizes.max() > 1e9 else "{:,.0f}" if whole else "{:,.3f}"
    return ["" if pd.isna(value) else _cell(form, value) for value in column]


def _cell(form: str, value: Any) -> str:
    """A small number keeps its digits, where the column's format would show it as nothing."""
    is_small = form == "{:,.3f}" and 0 < abs(value) < 0.01
    return f"{value:.3g}" if is_small else form.format(value)


def render(**content: Any) -> str:
    environment = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("page.html").render(content)
