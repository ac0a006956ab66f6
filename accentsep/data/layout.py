"""Finds the table in rows of text cells: titles above it, its header, its body, ragged rows."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from accentsep.audit import names
from accentsep.data import limits, numbers
from accentsep.data.sheet import Column, Sheet, no_rows, places
from accentsep.errors import InputError
from accentsep.runtime import console

_HEAD_ROWS = 60
"""The header is looked for among this many rows that are not blank."""
_SAMPLE_CELLS = 5_000
_UNIT = re.compile(rf"|-+|[(\[].*[)\]]|{numbers.UNITS}|units?", re.IGNORECASE)
_SUMMARY = re.compile(r"(grand )?total|sum|mean|average", re.IGNORECASE)


@dataclass(eq=False)
class Grid:
    """Rows of trimmed text cells. Row i is cells[starts[i] : starts[i] + lengths[i]]."""

    cells: pa.Array
    starts: np.ndarray
    lengths: np.ndarray
    lines: np.ndarray

    @classmethod
    def of(cls, rows: pa.Array, lines: np.ndarray | None = None) -> Self:
        lengths = np.asarray(pc.list_value_length(rows), dtype=np.int64)
        cells = pc.utf8_trim_whitespace(rows.flatten())
        lines = np.arange(1, len(rows) + 1) if lines is None else lines
        return cls(cells, lengths.cumsum() - lengths, lengths, lines)

    @cached_property
    def extents(self) -> np.ndarray:
        """Each row's length without its empty cells at the end."""
        empty = np.asarray(pc.equal(self.cells, ""))
        extents = self.lengths.copy()
        rows = np.flatnonzero(extents)
        while len(rows := rows[empty[self.starts[rows] + extents[rows] - 1]]):
            extents[rows] -= 1
            rows = rows[extents[rows] > 0]
        return extents

    def row(self, index: int) -> list[str]:
        return self.cells.slice(self.starts[index], self.extents[index]).to_pylist()

    def column(self, position: int, rows: np.ndarray) -> pa.Array:
        absent = self.lengths[rows] <= position
        return self.cells.take(pa.array(self.starts[rows] + position, mask=absent)).fill_null("")

    def sample(self, rows: np.ndarray, width: int) -> list[list[str]]:
        """Rows from all over the table, each `width` cells long."""
        count = min(len(rows), max(15, _SAMPLE_CELLS // width))
        chosen = rows[np.linspace(0, len(rows) - 1, count).astype(int)]
        return [_padded(self.row(index), width) for index in chosen]

    def ragged(self, rows: np.ndarray, width: int) -> dict[int, str]:
        return {
            int(self.lines[row]): f": the row has {console.count(int(self.lengths[row]), 'cell')} "
            f"where {width} are expected"
            for row in rows
        }


def to_sheet(grid: Grid, name: str, unit: str = "line", expected: Sequence[str] = ()) -> Sheet:
    rows = np.flatnonzero(grid.extents)
    if not len(rows):
        raise no_rows(name)
    several = rows[grid.extents[rows] > 1] if grid.extents.max() > 1 else rows
    width, extent = _commonest(grid.lengths[several]), _commonest(grid.extents[several])
    limits.check_shape(name, len(rows) - _HEAD_ROWS, extent)
    # A separator at the end of only some rows does not make them ragged.
    fits = (grid.lengths == width) | (grid.extents == extent)
    body = rows[fits[rows]]
    sample = grid.sample(body, int(grid.extents[body].max()))
    profile = _BodyProfile(sample[len(sample) > 1 :])

    head = [grid.row(index) for index in rows[:_HEAD_ROWS]]
    start, at = profile.find_header(head)
    if at is None and _is_expected_header(head[start:], expected):
        start, at = start + 1, start
    if at is not None and _is_prose(grid, rows[at], extent):
        at = None
    header = [] if at is None else numbers.respell(head[at], expected)
    skipped = [row for position, row in enumerate(rows[:start]) if position != at]
    rows = rows[start:]
    if len(rows) > 1 and profile.is_summary(grid.row(rows[-1])):
        skipped.append(rows[-1])
        rows = rows[:-1]
    if at is not None:
        repeats = _repeated_headers(grid, rows, head[at])
        skipped += list(repeats)
        rows = np.setdiff1d(rows, repeats, assume_unique=True)
    body = rows[fits[rows]]
    if not len(body):
        raise no_rows(name)

    used = int(grid.extents[body].max())
    cells = [grid.column(position, body) for position in range(max(used, len(header)))]
    if at is not None:
        row = np.flatnonzero(grid.extents)[at]
        if grid.lengths[row] == used - 1 and Column("", cells[0]).is_unique:
            header = ["", *header]  # R's write.table gives the row names no heading.
        elif len(header) > width or grid.lengths[row] < extent:
            raise InputError(
                f"{name}, {unit} {grid.lines[row]}: the header has {len(header)} names but the "
                f"rows have {extent} cells; give each column one name"
            )
    mark = numbers.decimal_mark(cell for row in sample for cell in row)
    columns = [
        Column(heading, column, mark)
        for heading, column in zip(_padded(header, len(cells)), cells, strict=True)
        if heading or pc.not_equal(column, "").true_count
    ]
    sheet = Sheet(name, columns, grid.lines[body], unit, grid.ragged(rows[~fits[rows]], width))
    if skipped:
        where = places(unit, sorted(grid.lines[skipped].tolist()))
        sheet.notes.append(f"Skipped {where} (titles, units, totals or repeated headers).")
    return sheet


class _BodyProfile:
    """What the body's rows look like, to tell them from the rows around them."""

    def __init__(self, sample: list[list[str]]) -> None:
        self.width = len(sample[0])
        self.columns = list(zip(*sample, strict=True))
        self.filled: list[int] = []
        self.numeric: list[int] = []
        self.words: dict[int, Counter[str]] = {}
        for position, cells in enumerate(self.columns):
            present = [cell for cell in cells if cell]
            if 2 * len(present) < len(cells):
                continue
            self.filled.append(position)
            if 2 * sum(map(numbers.looks_numeric, present)) >= len(present):
                self.numeric.append(position)
            else:
                self.words[position] = Counter(present)

    def find_header(self, head: list[list[str]]) -> tuple[int, int | None]:
        """How many of the first rows come before the body, and which of them is the header."""
        start = next((at for at, row in enumerate(head) if self._is_data(row, head)), None)
        above = range(1 if start is None else start)
        full = [at for at in above if self._is_full(head[at])]
        if start is None or not self.numeric:
            full = [at for at, row in enumerate(head) if self._is_full(row)][:1] or [0]
        if not full:
            return start or 0, None
        units = [at for at in full[1:] if all(map(_UNIT.fullmatch, head[at]))]
        header = max(set(full) - set(units), key=lambda at: (self._names(head[at]), at))
        # Any other row between the header and the first good row is a faulty row of data.
        return header + 1 + (header + 1 in units), header

    def is_summary(self, row: list[str]) -> bool:
        words = [(at, cell) for at, cell in enumerate(row) if cell and at not in self.numeric]
        if len(words) != 1 or not _SUMMARY.fullmatch(words[0][1]):
            return False
        return self.words.get(words[0][0], Counter())[words[0][1]] <= 1

    def _is_full(self, row: list[str]) -> bool:
        """Whether the row could be the header, unlike a title or a "key, value" line."""
        cells = sum(map(bool, row))
        return 2 * cells > len(self.filled) or (not row[0] and cells == len(self.filled) - 1)

    def _names(self, row: list[str]) -> int:
        return len(set(row[: self.width]) - {""}) - (len(row) > self.width)

    def _is_data(self, row: list[str], head: list[list[str]]) -> bool:
        cells = _padded(row, self.width)
        if self._is_numbered_header(cells) or (row != head[0] and all(map(_UNIT.fullmatch, row))):
            return False
        if 2 * sum(numbers.looks_numeric(cells[at]) for at in self.numeric) > len(self.numeric):
            return True
        # A faulty first row of a file without a header must not pass for a header or a title.
        if len(row) > 1 and all(numbers.looks_numeric(c) or _is_absent(c) for c in row):
            return True
        return any(
            seen[cells[at]] > 1
            and not names.is_label(cells[at])
            and sum(other[at : at + 1] == [cells[at]] for other in head) != head.count(row)
            for at, seen in self.words.items()
        )

    def _is_numbered_header(self, cells: list[str]) -> bool:
        """Headings can be numbers: frequencies beside "label", or pandas's 0, 1, 2."""
        if any(seen[cells[at]] > 1 for at, seen in self.words.items()):
            return False
        words = [c.lower() for c in cells if c[1:] and not c[0].isdigit() and names.is_label(c)]
        if {"label", "class"} & {*words} or (words and self._stands_out(cells)):
            return True
        counted = [cell for cell in cells if cell.isdecimal()]
        return (
            len(counted) >= max(2, len(self.numeric) - 1)
            and any(counted == [str(n) for n in range(n0, n0 + len(counted))] for n0 in (0, 1))
            and (len(counted) > 4 or self._fractional(cells))
        )

    def _stands_out(self, cells: list[str]) -> bool:
        """Whether most of the row's numbers are unlike those below, in their form or their size."""
        typical = 0
        for at in self.numeric:
            values = map(numbers.value_or_text, [cells[at], *self.columns[at]])
            own, *below = [value if isinstance(value, float) else np.nan for value in values]
            typical += abs(own - np.nanmedian(below)) <= np.nanmax(below) - np.nanmin(below)
        return 2 * typical <= len(self.numeric) or self._fractional(cells)

    def _fractional(self, cells: list[str]) -> bool:
        """Whether nearly all that stands under the row's whole numbers has a decimal mark."""
        under = [c for at in self.numeric if cells[at].isdecimal() for c in self.columns[at]]
        return 2 * sum("." in cell or "," in cell for cell in under) > len(under)


def _is_prose(grid: Grid, row: int, extent: int) -> bool:
    """Whether a would-be header stands above a blank line, and is a sentence or too wide."""
    is_apart = not grid.extents[row + 1 : row + 2].any()
    return is_apart and (grid.extents[row] > extent or grid.row(row)[-1].endswith("."))


def _is_expected_header(head: list[list[str]], expected: Sequence[str]) -> bool:
    """Whether the first row, and no row unlike it, has most of the expected names."""
    wanted = set(map(numbers.value_or_text, expected))
    rows = (row for row in head if wanted)
    found = [
        row for row in rows if 2 * len(wanted & {*map(numbers.value_or_text, row)}) > len(wanted)
    ]
    return bool(found) and all(row == head[0] for row in found)


def _repeated_headers(grid: Grid, rows: np.ndarray, header: list[str]) -> np.ndarray:
    """The rows that repeat the header, as they do in files joined end to end."""
    same = pc.equal(grid.column(len(header) - 1, rows), header[-1])
    suspects = rows[np.asarray(same)]
    for position, heading in enumerate(header):
        if len(suspects):
            suspects = suspects[np.asarray(pc.equal(grid.column(position, suspects), heading))]
    return suspects


def _is_absent(cell: str) -> bool:
    return cell.lower() in numbers.NO_VALUE


def _commonest(counts: np.ndarray) -> int:
    tally = np.bincount(counts)
    return int(counts[tally[counts] == tally.max()][0])


def _padded(row: list[str], width: int) -> list[str]:
    return row[:width] + [""] * (width - len(row))
