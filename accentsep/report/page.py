"""Results as HTML that needs no network and runs no script: in the report, and in a notebook."""

import base64
import re
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Self

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from accentsep.report.summary import Plot, Summary, Table
from accentsep.report.tables import cells, is_numeric
from accentsep.result import Result, jsonable
from accentsep.runtime.serialise import csv_bytes

MOST_ROWS = 80
LEGIBLE_PIXELS = 8.5
"""The page scrolls a figure sideways rather than show any of its text smaller than this."""


@dataclass
class Section:
    """A result as the page shows it, in JSON's own types so that it can be stored.

    Up to version 0.2, a plot had only `png` and `caption`, and a table had no `name` or files.
    """

    title: str
    findings: list[str]
    leading: int = 1
    plots: list[dict[str, Any]] = field(default_factory=list)
    tables: list[dict[str, Any]] = field(default_factory=list)
    values: dict[str, Any] = field(default_factory=dict)
    run_id: str = ""

    @classmethod
    def of(cls, title: str, result: Result, run_id: str = "") -> Self:
        plots = [drawn(name, plot) for name, plot in result.plots.items() if plot.in_report]
        tables = [
            _shown(name, table) | {"csv": csv_bytes(table.frame).decode(), "tex": table.latex}
            for name, table in result.tables.items()
        ]
        leading, values = result.summary.leading, jsonable(result.values)
        return cls(title, [*result.findings], leading, plots, tables, values, run_id)

    def files(self) -> dict[str, bytes]:
        """Each figure as SVG and PDF, and each table as CSV and LaTeX."""
        return {
            f"{each['name']}.{kind}": (
                base64.b64decode(each[kind]) if kind in ("svg", "pdf") else each[kind].encode()
            )
            for each in (*self.plots, *self.tables)
            for kind in ("svg", "pdf", "csv", "tex")
            if kind in each
        }


def drawn(name: str, plot: Plot, formats: tuple[str, ...] = ("svg", "pdf")) -> dict[str, Any]:
    svg, *_ = files = plot.vector(*formats)
    smallest = min(map(float, re.findall(rb"font(?:-size)?: [^;\"]*?([\d.]+)px", svg)), default=9)
    width, height = 72 * plot.figure.get_size_inches()
    return {
        "name": name,
        "caption": plot.caption,
        "size": [round(width * 4 / 3), round(height * 4 / 3)],
        "least_width": round(width * LEGIBLE_PIXELS / smallest),
        **{
            kind: base64.b64encode(file).decode() for kind, file in zip(formats, files, strict=True)
        },
    }


def _shown(name: str, table: Table, most_rows: int = MOST_ROWS) -> dict[str, Any]:
    frame = table.frame.head(most_rows)
    return {
        "name": name,
        "caption": table.caption,
        "headings": [str(heading) for heading in frame.columns],
        "numeric": is_numeric(frame),
        "rows": cells(frame),
        "more": len(table.frame) - len(frame),
    }


def notebook_html(summary: Summary) -> str:
    return render(
        "notebook.html",
        findings=summary.findings,
        plots=[drawn(name, plot, ("svg",)) for name, plot in summary.plots.items()],
        tables=[_shown(name, table, 30) for name, table in summary.tables.items()],
    )


def render(template: str, **content: Any) -> str:
    return _environment().get_template(template).render(content)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["prose"] = _prose
    return environment


def _prose(text: str) -> Markup:
    """Escaped, and with each flag kept on one line."""
    return Markup(
        re.sub(r"(?<![^ (])--[a-z-]+", r'<span class="flag">\g<0></span>', str(escape(text)))
    )
