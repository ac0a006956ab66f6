"""A result in words, tables and figures. The terminal, the MLflow run and the page all show it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import pandas as pd

from accentsep.report.tables import latex
from accentsep.runtime.serialise import csv_bytes

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(repr=False)
class Plot:
    figure: "Figure"
    caption: str
    notice: str = ""
    """Printed under the figure."""
    in_report: bool = True
    """Whether an analysis shows it. If not, it is never drawn there."""

    @cached_property
    def png(self) -> bytes:
        from accentsep.report.canvas import to_png

        return to_png(self.figure, self.notice)

    @property
    def svg(self) -> bytes:
        return self.vector("svg")[0]

    @property
    def pdf(self) -> bytes:
        return self.vector("pdf")[0]

    def vector(self, *formats: str) -> list[bytes]:
        from accentsep.report.canvas import to_vector

        return to_vector(self.figure, self.notice, *formats)

    def __repr__(self) -> str:
        return f"Plot({self.caption!r})"

    def _repr_html_(self) -> str:
        return Summary("", plots={"": self}).html()


class Table(NamedTuple):
    frame: pd.DataFrame
    caption: str

    @property
    def latex(self) -> str:
        return latex(self.frame, self.caption)

    def _repr_html_(self) -> str:
        return Summary("", tables={"": self}).html()


@dataclass
class Summary:
    title: str
    """Names the run and heads the report's section."""
    findings: list[str] = field(default_factory=list)
    """Plain sentences, the most important first."""
    leading: int = 1
    """How many of the first findings are the answer, which `analyze` lists as `findings`."""
    params: dict[str, Any] = field(default_factory=dict)
    """Run parameters beyond the options, or resolved values of options left open."""
    metrics: dict[str, float] = field(default_factory=dict)
    curves: dict[str, Mapping[int, float]] = field(default_factory=dict)
    """Stepped metrics: name -> step -> value."""
    plots: dict[str, Plot] = field(default_factory=dict)
    """Logged as `<name>.png`."""
    tables: dict[str, Table] = field(default_factory=dict)
    """Logged as `<name>.csv`, without the index."""
    files: dict[str, bytes] = field(default_factory=dict)
    children: list["Summary"] = field(default_factory=list)
    """Logged as nested runs."""

    def with_notice(self, notice: str | None) -> Self:
        """Add the data's notice to the findings and to every figure."""
        if notice and notice not in self.findings:
            self.findings.append(notice)
        for plot in self.plots.values():
            plot.notice = notice or ""
        return self

    def html(self) -> str:
        """For a notebook."""
        from accentsep.report.page import notebook_html

        return notebook_html(self)

    def artifacts(self) -> dict[str, bytes]:
        return {
            **{f"{name}.png": plot.png for name, plot in self.plots.items()},
            **{f"{name}.csv": csv_bytes(table.frame) for name, table in self.tables.items()},
            **self.files,
        }
