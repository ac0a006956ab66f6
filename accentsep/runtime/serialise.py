"""Arrays, tables and records in the form in which they are stored."""

import io
from collections.abc import Mapping
from typing import Any, TypeVar

import numpy as np
import pandas as pd

Record = TypeVar("Record")


def from_record(kind: type[Record], stored: Mapping[str, Any]) -> Record:
    """A dataclass from its stored fields. One added since keeps its default; others are ignored."""
    return kind(**{key: stored[key] for key in stored if key in vars(kind)["__dataclass_fields__"]})


def npz_bytes(arrays: Mapping[str, Any]) -> bytes:
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, **arrays)
    return buffer.getvalue()


def csv_bytes(frame: pd.DataFrame) -> bytes:
    """A CSV file in which no text cell or heading can run as a spreadsheet formula."""
    return _without_formulas(frame).to_csv(index=False, lineterminator="\n").encode()


def large_csv_bytes(frame: pd.DataFrame) -> bytes:
    """As `csv_bytes`, and ten times as fast on numbers, but all text is in quotes."""
    import pyarrow as pa
    from pyarrow import csv

    text = frame.select_dtypes(exclude="number").columns
    frame, buffer = _without_formulas(frame.astype(dict.fromkeys(text, "string"))), io.BytesIO()
    csv.write_csv(pa.Table.from_pandas(frame, preserve_index=False, nthreads=1), buffer)
    return buffer.getvalue()


def _without_formulas(frame: pd.DataFrame) -> pd.DataFrame:
    frame = frame.rename(columns=escape_formula)
    for position, dtype in enumerate(frame.dtypes):
        if not pd.api.types.is_numeric_dtype(dtype):
            frame.isetitem(position, frame.iloc[:, position].map(escape_formula))
    return frame


def escape_formula(cell: Any) -> Any:
    if not isinstance(cell, str) or not cell.startswith(("=", "+", "-", "@", "\t", "\r")):
        return cell
    is_number = cell[0] in "+-" and cell[1:].replace(".", "", 1).isdecimal()
    return cell if is_number else f"'{cell}"
