"""The report: one HTML file that needs no network and runs no script."""

import base64
import io
from dataclasses import dataclass
from typing import Any, Self

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from PIL import Image

from accentsep.result import Plot, Result, Table, plain

MOST_ROWS = 80


@dataclass
class Section:
    """A result as the page shows it, in JSON's own types so that it can be stored."""

    title: str
    findings: list[str]
    plots: list[dict[str, Any]]
    tables: list[dict[str, Any]]
    values: dict[str, Any]
    run_id: str = ""

    @classmethod
    def of(cls, result: Result) -> Self:
        plots, tables = map(_plot, result.plots.values()), map(_table, result.tables.values())
        return cls(result.title, [*result.findings], [*plots], [*tables], plain(result.values))


def _plot(plot: Plot) -> dict[str, Any]:
    wide = Image.open(io.BytesIO(plot.png)).width > 800
    return {"png": base64.b64encode(plot.png).decode(), "caption": plot.caption, "wide": wide}


def _table(table: Table) -> dict[str, Any]:
    frame = table.frame.head(MOST_ROWS)
    return {
        "caption": table.caption,
        "headings": [str(name) for name in frame.columns],
        "numeric": [pd.api.types.is_numeric_dtype(kind) for kind in frame.dtypes],
        "rows": [[_cell(value) for value in row] for row in frame.itertuples(index=False)],
        "more": len(table.frame) - len(frame),
    }


def _cell(value: Any) -> str:
    if pd.isna(value):
        return ""
    if isinstance(value, float):
        return f"{value:,.3f}" if 0.01 <= abs(value) < 1e6 and value % 1 else f"{value:,.6g}"
    return str(value)


def render(**content: Any) -> str:
    environment = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("page.html").render(content)
