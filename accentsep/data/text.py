"""Delimited text and ARFF."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from charset_normalizer import from_bytes

from accentsep.data import limits, numbers
from accentsep.data.layout import Grid, to_sheet
from accentsep.data.sheet import Column, Sheet
from accentsep.errors import InputError

_SEPARATORS = "\t;|, "
"""In order of preference. The space stands for any run of spaces and tabs."""
_CELL_END = re.compile("[\t;|,]")
_QUOTE = '"'
_ROWS = pa.large_list(pa.large_string())
_SAMPLE_CHARACTERS = 30_000
_CHUNK_ROWS = 10_000
_ATTRIBUTE = re.compile(r'@attribute\s+(?:"((?:""|[^"])*)"|([^\s{]+))\s*(.*)', re.IGNORECASE)
_ARFF_QUOTE_OR_COMMENT = re.compile(
    r"""(['"])(?<![^\s,].)((?:\\.|(?!\1)[^\\])*)\1|%(?<![^\s'"]%).*"""
)


def _decode(raw: bytes, name: str) -> str:
    """The text, with every kind of line end as a line feed."""
    match = from_bytes(raw, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0).best()
    if match is None or "\0" in str(match):
        raise InputError(
            f"{name} is not a table in a known format; give delimited text (UTF-8, UTF-16 or "
            "Windows-1252), ARFF, xlsx or Parquet, or measure recordings with accentsep features"
        )
    text = str(match).removeprefix("\N{BYTE ORDER MARK}")
    return re.sub("\r+\n|\r", "\n", text) if "\r" in text else text


def read_text(raw: bytes, name: str, manifest: bool, expected: Sequence[str]) -> Sheet:
    lines = _decode(raw, name).split("\n")
    opening = next((line for line in map(str.strip, lines) if line and line[0] != "%"), "")
    if opening.lower().startswith("@relation"):
        return _read_arff(lines, name)
    if opening.startswith(("{", "[{")) or re.fullmatch("<.*>", opening):
        raise InputError(f"{name} looks like JSON or markup; save the table as CSV")
    # NumPy's savetxt puts a comment mark before the header. One that recurs is part of a cell.
    openings = Counter(_CELL_END.split(line, 1)[0] for line in lines if line[:1] == "#")
    for at, line in enumerate(lines[:50]):
        if openings[_CELL_END.split(line, 1)[0]] < 2:
            lines[at] = re.sub(r"^(#+ +|sep=.$)", "", line)
    separator = _separator(lines, _SEPARATORS.strip(" ") if manifest else _SEPARATORS)
    width = len(lines[len(lines) // 2].split(separator.strip(" ") or None))
    limits.check_memory(name, len(raw), len(lines) * width)
    array = pa.array(lines, pa.large_string())
    del lines
    grid = _split(array, separator, name)
    del array
    return to_sheet(grid, name, expected=expected)


def _separator(lines: list[str], candidates: str) -> str:
    """The first candidate that splits most lines and yields nearly as many numbers as any."""
    lines = [line for line in lines if line and not line.isspace()]
    step = min(len(lines) // 5, sum(map(len, lines)) // _SAMPLE_CHARACTERS)
    sample = lines[:: max(1, step)]
    sample = [re.sub('"[^"]*"', _without_separators, line) for line in sample]
    shares = {}
    for separator in candidates:
        rows = [line.split(separator.strip(" ") or None) for line in sample]
        rows = [row for row in rows if len(row) > 1]
        if 2 * len(rows) > len(sample) or max(Counter(map(len, rows)).values(), default=0) > 9:
            cells = [cell.strip() for row in rows for cell in row if cell.strip()]
            share = sum(map(numbers.looks_numeric, cells)) / max(1, len(cells))
            shares[separator] = share * len(rows)
    return next((key for key in shares if shares[key] >= 0.6 * max(shares.values())), ",")


def _without_separators(quoted: re.Match[str]) -> str:
    return "0" if numbers.looks_numeric(quoted[0][1:-1].strip()) else "text"


def _split(lines: pa.Array, separator: str, name: str, first: int = 1) -> Grid:
    if separator == " ":
        lines = pc.utf8_trim_whitespace(lines)
        rows = pc.utf8_split_whitespace(lines)
    else:
        rows = pc.split_pattern(lines, separator)
    grid = Grid.of(rows, np.arange(len(lines)) + first)
    quotes = pc.sum(pc.count_substring(lines, _QUOTE)).as_py()
    if not quotes:
        return grid
    wrapped = pc.and_(pc.starts_with(grid.cells, _QUOTE), pc.ends_with(grid.cells, _QUOTE))
    if quotes == 2 * pc.and_(wrapped, pc.not_equal(grid.cells, _QUOTE)).true_count:
        grid.cells = pc.utf8_trim_whitespace(pc.utf8_trim(grid.cells, _QUOTE))
        return grid
    # Some quoted cell holds a separator, a quote or a line end, so split record by record.
    del rows
    if separator == " ":
        lines = pc.replace_substring(lines, "\t", " ")
    records = _records(lines, separator, name, first)
    chunks, starts = [], []
    try:
        while chunk := list(islice(records, _CHUNK_ROWS)):
            starts += [line for line, _ in chunk]
            chunks.append(pa.array([row for _, row in chunk], _ROWS))
    except InputError:
        if separator != "\t":
            raise
        return grid  # Many programs write tab-separated text without any quoting.
    return Grid.of(pa.concat_arrays(chunks), np.array(starts))


def _records(
    lines: pa.Array, separator: str, name: str, first: int
) -> Iterator[tuple[int, list[str]]]:
    """Each record's first line and its cells."""
    counts = np.asarray(pc.count_substring(lines, separator))
    usual = max(1, np.median(counts))

    def count_numbers(at: int) -> int:
        return sum(numbers.looks_numeric(c.strip()) for c in lines[at].as_py().split(separator))

    def is_row(at: int) -> bool:
        return bool(counts[at] == usual and count_numbers(at) >= usual_numbers)

    plain = np.flatnonzero(counts == usual)[-50:].tolist()
    usual_numbers = np.median([*map(count_numbers, plain)] or 0) - 0.5
    texts = (line.as_py() + "\n" for line in lines)
    reader = csv.reader(texts, delimiter=separator, skipinitialspace=True)
    at = 0
    try:
        for row in reader:
            # A record made of several whole rows has swallowed them, by a stray quote.
            if reader.line_num > at + 1 and sum(map(is_row, range(at, reader.line_num))) > 1:
                raise csv.Error
            yield at + first, row
            at = reader.line_num
    except csv.Error:
        raise InputError(
            f"{name}, line {at + first}: a quotation mark is not closed; close or remove it"
        ) from None


def _as_csv(found: re.Match[str]) -> str:
    """An ARFF quotation as CSV writes it, or nothing for a comment."""
    if not found[1]:
        return ""
    return _QUOTE + re.sub(r"""\\(['"%\\])""", r"\1", found[2]).replace('"', '""') + _QUOTE


def _read_arff(written: list[str], name: str) -> Sheet:
    # liac-arff refuses a comment after a row, misreads escapes in names and stops at a faulty row.
    converted = [_ARFF_QUOTE_OR_COMMENT.sub(_as_csv, line).strip() for line in written]
    lines = pa.array(converted, pa.large_string())
    end = pc.index(pc.starts_with(lines, "@data", ignore_case=True), True).as_py()
    attributes = [m for line in lines[: max(0, end)].to_pylist() if (m := _ATTRIBUTE.match(line))]
    if not attributes or end + 1 == len(lines):
        raise InputError(f"{name} lacks ARFF's @attribute lines or its @data; export it again")
    body = lines[end + 1 :]
    if pc.starts_with(body, "{").true_count:
        raise InputError(f"{name} is sparse ARFF; save it as ordinary ARFF or as CSV")
    grid = _split(body, _separator(body[:1000].to_pylist(), ",\t "), name, first=end + 2)
    rows = np.flatnonzero(grid.extents)
    fits = grid.lengths[rows] == len(attributes)
    if len(rows) and not fits.any():
        raise InputError(
            f"{name} declares {len(attributes)} attributes but line {grid.lines[rows[0]]} has "
            f"{grid.lengths[rows[0]]} cells; export it again"
        )
    columns = []
    for position, attribute in enumerate(attributes):
        cells = grid.column(position, rows[fits])
        nominal = not attribute[3].lower().startswith(("real", "numeric", "integer"))
        heading = attribute[2] or attribute[1].replace('""', '"')
        columns.append(Column(heading, pc.if_else(pc.equal(cells, "?"), "", cells), ".", nominal))
    ragged = grid.ragged(rows[~fits], len(attributes))
    return Sheet(name, columns, grid.lines[rows[fits]], ragged=ragged)
