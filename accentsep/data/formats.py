"""Any source of a table in, a `Sheet` out. A file's first bytes give its format."""

import bz2
import gzip
import io
import lzma
import os
import re
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from accentsep.data import builtin, limits
from accentsep.data.layout import Grid, to_sheet
from accentsep.data.sheet import Column, Sheet, no_rows, quote
from accentsep.data.text import read_text
from accentsep.errors import InputError
from accentsep.runtime.console import listing

_WORKBOOK_COMPRESSION = 5
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_PARQUET = b"PAR1"
_COMPRESSED: dict[bytes, Any] = {b"\x1f\x8b": gzip, b"BZh9": bz2, b"\xfd7zXZ": lzma}
_UTF_16 = (b"\xff\xfe", b"\xfe\xff")


def builtin_name(data: Any) -> str | None:
    is_name = isinstance(data, str) or (isinstance(data, Path) and not data.exists())
    return str(data) if is_name and str(data) in (*builtin.NOTICES, builtin.ACCENT) else None


def user_path(data: Any) -> Path | None:
    if isinstance(data, str | os.PathLike) and not builtin_name(data):
        return Path(os.path.expanduser(data))  # noqa: PTH111 (pathlib's raises on "~$book.xlsx")
    return None


def starts_like_table(path: Path) -> bool:
    """Whether a file begins as text or as one of the binary table formats."""
    with path.open("rb") as stream:
        head = stream.read(65_536)
    binary = (*_WORKBOOKS, _PARQUET, *_COMPRESSED, *_UTF_16)
    return head.startswith(binary) or not re.search(b"[\0\x7f]", head)


def read(data: Any, sheet: str | None = None, expected: Sequence[str] = ()) -> Sheet:
    """`expected` column names mark the header, even if they are numbers."""
    if path := user_path(data):
        return read_file(path, sheet, expected=expected)
    if (name := builtin_name(data)) == builtin.SENTENCES:
        return builtin.sentences()
    if name:
        path = builtin.DEMO_PATH if name == builtin.DEMO else builtin.accent_path()
        return read_file(path, sheet, name=name)
    if sheet is not None:
        raise InputError("`sheet` applies only to workbooks; leave it out")
    return _from_memory(data)


def read_file(
    path: Path,
    sheet: str | None = None,
    name: str | None = None,
    manifest: bool = False,
    expected: Sequence[str] = (),
) -> Sheet:
    name = name or path.name
    try:
        size = path.stat().st_size
        limits.check_bytes(name, size)
        limits.check_memory(name, size)
        with path.open("rb") as stream:
            raw = stream.read(size or limits.FILE_BYTES + 1)  # A pipe has no size.
    except FileNotFoundError:
        raise InputError(f"{path} does not exist; give a file's path, uci-accent or demo") from None
    except OSError as error:
        raise InputError(f"Cannot read {path} ({error.strerror}); check the path") from None
    raw, arrays = _unpack(raw, name)
    limits.check_bytes(name, len(raw))
    if raw.startswith(_WORKBOOKS) and not arrays:
        return _read_workbook(raw, name, sheet, expected)
    if sheet is not None:
        raise InputError(f"`sheet` applies only to workbooks and {name} is none; leave it out")
    if arrays:
        return _read_arrays(raw, name)
    if raw.startswith(_PARQUET):
        return _read_parquet(raw, name)
    return read_text(raw, name, manifest, expected)


def _unpack(raw: bytes, name: str) -> tuple[bytes, bool]:
    """The one file inside a compressed one, or else `raw`; and whether it is NumPy's archive."""
    try:
        for magic, module in _COMPRESSED.items():
            if raw.startswith(magic):
                return module.open(io.BytesIO(raw)).read(limits.FILE_BYTES + 1), False
        if raw.startswith(b"PK") and zipfile.is_zipfile(io.BytesIO(raw)):
            archive = zipfile.ZipFile(io.BytesIO(raw))
            limits.check_bytes(name, sum(each.file_size for each in archive.infolist()))
            files = [n for n in archive.namelist() if not re.search("^__MACOSX|/$", n)]
            arrays = all(each.endswith(".npy") for each in files)
            return archive.read(files[0]) if len(files) == 1 and not arrays else raw, arrays
    except (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error, lzma.LZMAError):
        raise InputError(f"{name} is a damaged or locked archive; pack it again") from None
    return raw, False


def _read_arrays(raw: bytes, name: str) -> Sheet:
    """One matrix of features, and arrays with a value for each row. That named y is the label."""
    try:
        arrays = dict(np.load(io.BytesIO(raw)))
        (X,) = (each for each in arrays.values() if each.ndim == 2 and each.shape[1] > 1)
    except (ValueError, zipfile.BadZipFile, zlib.error):
        raise InputError(
            f"{name} must hold one matrix and its labels, as numbers or strings and not as "
            "objects; save it with numpy.savez(path, X=X, y=y)"
        ) from None
    sheet = _from_memory(X)
    for key, values in arrays.items():
        if values.shape in ((len(X),), (len(X), 1)):
            heading = {"y": "label", "groups": "group"}.get(key.lower(), key)
            sheet.columns.append(replace(_column(heading, pd.Series(values.ravel())), nominal=True))
    return replace(sheet, name=name, index=None)


def _read_workbook(raw: bytes, name: str, wanted: str | None, expected: Sequence[str]) -> Sheet:
    from python_calamine import CalamineError, CalamineWorkbook

    limits.check_memory(name, len(raw) * _WORKBOOK_COMPRESSION)
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(raw))
        titles = [title for title in book.sheet_names if wanted in (None, title)]
        pages = {
            title: book.get_sheet_by_name(title, load_merged_cells=False).to_python(
                skip_empty_area=False
            )
            for title in titles
        }
    except CalamineError:
        raise InputError(
            f"{name} is an archive or a damaged workbook; unpack it, or save it again"
        ) from None
    if wanted is not None and not pages:
        choices = listing(map(quote, book.sheet_names))
        raise InputError(f"{name} has no sheet {quote(wanted)}; give `sheet` one of {choices}")
    grids = {title: _grid(rows) for title, rows in pages.items() if rows}
    tables = [title for title in grids if _holds_table(grids[title], name)] or list(grids)[:1]
    if not tables:
        raise no_rows(name)
    if len(tables) > 1:
        raise InputError(
            f"{name} has tables on sheets {listing(map(quote, tables))}; choose one with `sheet`"
        )
    sheet = to_sheet(grids[tables[0]], name, "row", expected)
    if len(grids) > 1:
        sheet.notes.append(f"Of the workbook's sheets, only {quote(tables[0])} was read.")
    if beside := [t for t in grids if t != tables[0] and len(pages[t]) >= len(sheet.lines) > 3]:
        sheet.elsewhere = (
            f"; if the labels are on the sheet {listing(map(quote, beside), joint=' or ')}, "
            f"copy them to {quote(tables[0])}"
        )
    return sheet


def _grid(rows: list[list[Any]]) -> Grid:
    cells = [[_cell_text(cell) for cell in row] for row in rows]
    return Grid.of(pa.array(cells, pa.large_list(pa.large_string())))


def _cell_text(cell: Any) -> str:
    return repr(cell).removesuffix(".0") if type(cell) is float else str(cell)


def _holds_table(grid: Grid, name: str) -> bool:
    """Whether a workbook's page has rows of numbers, unlike a cover or a page of notes."""
    try:
        sheet = to_sheet(grid, name)
    except InputError:
        return False
    numeric = sum(column.is_numeric for column in sheet.columns)
    return len(sheet.lines) > 3 and len(sheet.columns) > 1 and numeric > 0


def _read_parquet(raw: bytes, name: str) -> Sheet:
    import pyarrow.parquet

    try:
        file = pyarrow.parquet.ParquetFile(pa.BufferReader(raw))
        _check_cells(name, file.metadata.num_rows, file.metadata.num_columns)
        frame = file.read().flatten().to_pandas()
    except (pa.ArrowException, OSError):
        raise InputError(f"{name} is a damaged Parquet file; export it again") from None
    return Sheet(name, _columns(frame), np.arange(len(frame)) + 1, "row")


def _from_memory(data: Any) -> Sheet:
    X, *extras = data if isinstance(data, tuple) and len(data) in (2, 3) else [data]
    name = "the DataFrame" if isinstance(data, pd.DataFrame) else "the array"
    shape = _shape(X)
    if len(shape) != 2:
        raise InputError(
            f"`data` must be a path, a DataFrame, (X, y) or (X, y, groups), with X of shape "
            f"(rows, features); got {type(X).__name__} of shape {shape}"
        )
    _check_cells(name, *shape)
    named = isinstance(X, pd.DataFrame)
    columns = _columns(X) if named else _columns(pd.DataFrame(X), named=False)
    for heading, values in zip(("label", "group"), extras, strict=False):
        if values is None:
            continue
        if _shape(values) not in (shape[:1], (shape[0], 1)):
            raise InputError(
                f"X has {shape[0]} rows but the {heading}s have shape {_shape(values)}; "
                "give one for each row"
            )
        if any(column.name == heading for column in columns):
            raise InputError(f"X has a column named {heading}; remove it, or pass X alone")
        column = _column(heading, pd.DataFrame(values).iloc[:, 0])
        column.nominal = True
        columns.append(column)
    indexed = (each.index for each in (X, *extras) if isinstance(each, pd.DataFrame | pd.Series))
    index = next(indexed, pd.RangeIndex(shape[0]))
    return Sheet(name, columns, np.arange(shape[0]) + 1, "row", in_memory=True, index=index)


def _shape(values: Any) -> tuple[int, ...]:
    if hasattr(values, "toarray"):
        raise InputError("Sparse matrices are not read; pass X.toarray()")
    try:
        return np.shape(values)
    except ValueError:
        raise InputError("The array's rows differ in length; make them equal") from None


def _check_cells(name: str, rows: int, columns: int) -> None:
    if not rows:
        raise no_rows(name)
    limits.check_shape(name, rows, columns)
    limits.check_memory(name, 0, rows * columns)


def _columns(frame: pd.DataFrame, named: bool = True) -> list[Column]:
    """A frame's columns, then its index's named levels, which are never features unasked."""
    columns = [_column(str(key) if named else "", values) for key, values in frame.items()]
    for level in frame.index.names:
        if level is not None and level not in frame.columns:
            columns.append(_column(str(level), frame.index.get_level_values(level).to_series()))
            columns[-1].nominal = True
    return columns


def _column(name: str, values: pd.Series) -> Column:
    if values.dtype.kind in "iuf":
        return Column(name, _array(values), given=values)
    if values.dtype.kind == "c":
        raise InputError(f"Column {quote(name)} holds complex numbers; pass real ones")
    readable = values.map(_as_text) if isinstance(values.dtype, np.dtype) else values
    text = _array(readable.astype("string")).cast(pa.large_string()).fill_null("")
    nominal = isinstance(values.dtype, pd.CategoricalDtype)
    return Column(name, pc.utf8_trim_whitespace(text), nominal=nominal, given=values)


def _as_text(cell: Any) -> Any:
    """Bytes may be a word, or a whole recording."""
    return cell[:200].decode(errors="replace") if isinstance(cell, bytes) else cell


def _array(values: pd.Series) -> pa.Array:
    array = pa.array(values, from_pandas=True)
    return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array
