"""What a job returns. The terminal, the JSON, the MLflow run and the report all come from it."""

import io
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd


class Plot(NamedTuple):
    png: bytes
    caption: str


class Table(NamedTuple):
    frame: pd.DataFrame
    caption: str


@dataclass(repr=False)
class Result:
    """The JSON keys of a command are its items and attributes: `result.best_value`."""

    title: str
    """Names the run and heads the report's section."""
    findings: list[str] = field(default_factory=list)
    """Plain sentences computed from the results, the most important first."""
    values: dict[str, Any] = field(default_factory=dict)
    """What `--json` prints."""
    params: dict[str, Any] = field(default_factory=dict)
    """Run parameters beyond the settings, or resolved values of settings left open."""
    metrics: dict[str, float] = field(default_factory=dict)
    curves: dict[str, Mapping[int, float]] = field(default_factory=dict)
    """Stepped metrics: name -> step -> value."""
    plots: dict[str, Plot] = field(default_factory=dict)
    """Logged as `<name>.png`."""
    tables: dict[str, Table] = field(default_factory=dict)
    """Logged as `<name>.csv`, without the index."""
    files: dict[str, bytes] = field(default_factory=dict)
    leading: int = 1
    """How many of the first findings are the answer, which opens a report."""
    children: list["Result"] = field(default_factory=list)
    """Logged as nested runs."""

    def __getitem__(self, key: str) -> Any:
        return self.values[key]

    def __getattr__(self, key: str) -> Any:
        try:
            return self.__dict__["values"][key]
        except KeyError:
            raise AttributeError(key) from None

    def __repr__(self) -> str:
        return "\n".join(self.findings)

    def artifacts(self) -> dict[str, bytes]:
        return {
            **{f"{name}.png": plot.png for name, plot in self.plots.items()},
            **{f"{name}.csv": csv_bytes(table.frame) for name, table in self.tables.items()},
            **self.files,
        }


def plain(value: Any) -> Any:
    """`value` in JSON's own types; a number that is not finite becomes None."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float) and not np.isfinite(value):
        return None
    return value if isinstance(value, str | int | float | None) else str(value)


def npz_bytes(arrays: Mapping[str, Any]) -> bytes:
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, **arrays)
    return buffer.getvalue()


def csv_bytes(frame: pd.DataFrame) -> bytes:
    """A CSV file in which no text cell or heading can run as a spreadsheet formula."""
    frame = frame.rename(columns=_inert)
    for position, dtype in enumerate(frame.dtypes):
        if not pd.api.types.is_numeric_dtype(dtype):
            frame.isetitem(position, frame.iloc[:, position].map(_inert))
    return frame.to_csv(index=False, lineterminator="\n").encode()


def _inert(cell: Any) -> Any:
    if not isinstance(cell, str) or not cell.startswith(("=", "+", "-", "@", "\t", "\r")):
        return cell
    is_number = cell[0] in "+-" and cell[1:].replace(".", "", 1).isdecimal()
    return cell if is_number else f"'{cell}"
