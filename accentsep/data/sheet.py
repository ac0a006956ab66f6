"""A table as read from any format, before its columns are given their roles."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Any
from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from accentsep.data import limits, numbers
from accentsep.errors import InputError, as_flags
from accentsep.options import listed
from accentsep.runtime import console
from accentsep.runtime.console import listing


@dataclass(eq=False)
class Column:
    name: str
    cells: pa.Array
    """Trimmed text, or numbers where the format has them."""
    mark: str | None = "."
    """The decimal mark of the table's text, or None if nothing shows it."""
    nominal: bool = False
    """Whether the format declares the cells to be categories, even if they are digits."""
    named: bool = True
    number: int = 0
    """Position in the table, from 1."""
    parsed: bool = False
    """Whether `Sheet.parse` made the column."""
    given: Any = None
    """The caller's own Series, if the table came from memory."""

    @cached_property
    def text(self) -> pa.Array:
        return self.cells.cast(pa.large_string()).fill_null("")

    @cached_property
    def values(self) -> np.ndarray:
        """(rows,) float64, NaN where a cell is not a number."""
        if pa.types.is_large_string(self.cells.type):
            return numbers.parse(self.cells, self.mark)
        return self.cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)

    @cached_property
    def finite(self) -> np.ndarray:
        usable = np.isfinite(self.values)
        return self.values if usable.all() else self.values[usable]

    @cached_property
    def blank(self) -> np.ndarray:
        return np.asarray(pc.equal(self.text, ""))

    @cached_property
    def absent(self) -> int:
        """How many cells say that there is no value."""
        return pc.is_in(pc.utf8_lower(self.text), pa.array(numbers.NO_VALUE)).true_count

    @cached_property
    def is_numeric(self) -> bool:
        """Whether the column is meant as numbers, so that its other cells are mistakes."""
        if self.nominal:
            return False
        if 2 * len(self.finite) > len(self.cells):
            return True
        return 2 * numbers.count_numeric(self.text) >= max(1, len(self.cells) - self.absent)

    @cached_property
    def is_whole(self) -> bool:
        return self.is_numeric and len(self.finite) > 0 and not (self.finite % 1).any()

    @cached_property
    def distinct(self) -> int:
        if self.is_numeric:
            return len(np.unique(self.finite))
        return len(self.text.unique()) - bool(self.blank.any())

    @property
    def is_unique(self) -> bool:
        """Whether each row has its own text or whole number, as row names do."""
        return (self.is_whole or not self.is_numeric) and self.distinct == len(self.cells)

    def encode(self, rows: np.ndarray) -> tuple[np.ndarray, list[str]]:
        """Codes for the chosen rows, in order of appearance, and the text behind each code."""
        encoded = self.text.filter(rows).dictionary_encode()
        # An accented letter has two encodings, and file systems differ in the one they use.
        merged = pa.array([normalize("NFC", text) for text in encoded.dictionary.to_pylist()])
        merged = merged.dictionary_encode()
        codes = np.asarray(merged.indices, dtype=np.int64)[np.asarray(encoded.indices)]
        return codes, merged.dictionary.to_pylist()

    def given_to(self, option: str) -> str:
        """How a message shows this column as the value of an option."""
        return f"`{option}='{self.name}'`" if self.named else f"`{option}={self.number}`"

    def __str__(self) -> str:
        return quote(self.name) if self.named else self.name


@dataclass(eq=False)
class Sheet:
    name: str
    columns: list[Column]
    lines: np.ndarray
    """(rows,) where each row stands in its file, from 1."""
    unit: str = "line"
    """What `lines` counts: "line" or "row"."""
    ragged: dict[int, str] = field(default_factory=dict)
    """Line -> what is wrong, for the rows that do not fit the columns and are not in them."""
    notes: list[str] = field(default_factory=list)
    in_memory: bool = False
    elsewhere: str = ""
    """For messages: where else in the file the labels may be."""
    index: Any = None
    """The caller's own pandas Index, if the table came from memory."""

    def __post_init__(self) -> None:
        limits.check_shape(self.name, len(self.lines), len(self.columns))
        if not len(self.lines) or not self.columns:
            raise no_rows(self.name)
        self._name_columns()

    def _name_columns(self) -> None:
        taken: set[str] = set()
        for number, column in enumerate(self.columns, 1):
            if not column.number:
                column.number, column.named = number, bool(column.name)
            column.name = " ".join(column.name.split()) or f"column {number}"
            while column.name in taken:
                column.name += f" ({number})"
            taken.add(column.name)
        self._alike: dict[str, list[Column]] = {}
        for column in self.columns:
            self._alike.setdefault(column.name.casefold(), []).append(column)

    @cached_property
    def has_header(self) -> bool:
        named = [column.named for column in self.columns if not column.parsed]
        return 2 * sum(named) > len(named)

    def named(self, name: str) -> Column | None:
        """The column of this name, or else the only one that differs from it just by case."""
        alike = self._alike.get(" ".join(name.split()).casefold(), [])
        return alike[0] if len(alike) == 1 else next((c for c in alike if c.name == name), None)

    def find(self, word: str | int, option: str) -> Column:
        """The column that an option means: by name, or else by its number from 1."""
        word = str(word)
        if column := self.named(word):
            return column
        if word.isdecimal() and 1 <= int(word) <= len(self.columns):
            return self.columns[int(word) - 1]
        choices = f"a number from 1 to {len(self.columns)}"
        if self.has_header:
            choices += f" or one of {listing(self.columns, 16)}"
        choices += self.elsewhere * (option == "label")
        raise InputError(f"{self.name} has no column {quote(word)}; give `{option}` {choices}")

    def find_all(self, words: Any, option: str) -> list[Column]:
        """As `find`. A word that names no column may be a glob, or list several, as in "1,3"."""
        found = []
        for word in map(str, listed(words)):
            parts = [word] if self.named(word) else word.split("," if "," in word else None)
            for part in filter(None, map(str.strip, parts)):
                matches = [c for c in self.columns if fnmatchcase(c.name.lower(), part.lower())]
                found += matches if matches and not self.named(part) else [self.find(part, option)]
        return found

    def mark_missing(self, marks: Sequence[str], columns: Iterable[Column]) -> None:
        """Empty these columns' cells that are among `marks`, as text or as numbers."""
        values = [v for mark in marks if isinstance(v := numbers.value_or_text(mark), float)]
        for column in columns if marks else ():
            marked = np.isin(column.values, values) | np.asarray(
                pc.is_in(column.text, pa.array(marks))
            )
            column.cells = pc.if_else(marked, None, column.cells)
            for cached in vars(column).keys() - {each.name for each in fields(column)}:
                delattr(column, cached)

    def parse(self, rules: Any) -> None:
        """For each rule "COL=REGEX", add a text column for each of the pattern's named groups.

        It replaces a column of that name, and is empty in the rows that do not match.
        """
        for rule in map(str, listed(rules)):
            word, _, written = rule.partition("=")
            try:
                pattern = re.compile(written)
            except re.error as error:
                raise InputError(f"`parse` has a faulty pattern ({error}); mend it") from None
            if not pattern.groupindex:
                raise InputError(
                    "`parse` takes COL=REGEX with named groups, such as "
                    f"'name=(?P<speaker>...)(?P<label>..)'; {quote(rule)} has none"
                )
            source = self.find(word, "parse")
            cells = source.text.to_pylist()
            matches = [pattern.search(cell) for cell in cells]
            if not any(matches):
                raise InputError(
                    f"`parse` matches no cell of {source}, such as {quote(cells[0])}; "
                    "mend the pattern"
                )
            for name in pattern.groupindex:
                parts = pa.array([(m and m[name]) or "" for m in matches], pa.large_string())
                old = self.named(name)
                at = old.number - 1 if old else len(self.columns)
                self.columns[at : at + 1] = [Column(name, parts, nominal=True, parsed=True)]
                self._name_columns()

    def usable_rows(
        self,
        features: Sequence[Column],
        names: Sequence[Column],
        missing: str,
        label: Column | None = None,
    ) -> np.ndarray:
        """A mask of the rows with a number in every feature and some text in each of `names`.

        Any other row is an error, unless `missing` says otherwise; then a note counts them.
        Under "impute", a row needs no numbers.
        """
        usable = np.ones(len(self.lines), dtype=bool)
        faults, gappy = dict(self.ragged), {}
        for column in names if missing == "impute" else [*features, *names]:
            good = ~column.blank if column in names else abs(column.values) <= limits.MAGNITUDE
            if not good.all():
                row = int(good.argmin())
                faults.setdefault(int(self.lines[row]), _fault(column, row))
                usable &= good
                if column not in names and 4 * column.absent >= len(good):
                    gappy[column] = f"{column.absent / len(good):.0%}"
        if not faults:
            return usable
        bad = sorted([*self.ragged, *self.lines[~usable].tolist()])
        place = f"{self.name}, {self.unit} {bad[0]}{faults[bad[0]]}"
        if not usable.any():
            raise InputError(f"{place}, and every row has a fault; mend or `drop` the column")
        lost = {*label.encode(~label.blank)[1]} - {*label.encode(usable)[1]} if label else ()
        loss = f", which loses the class {listing(map(quote, sorted(lost)))}" if lost else ""
        advice = "".join(
            f"{column} has no number in {share} of the rows: leave it out with "
            f"{column.given_to('drop')}"
            for column, share in list(gappy.items())[:1]
        )
        if missing == "error":
            raise InputError(
                f"{place}; {advice or 'mend it'}, or leave out such rows ({len(bad):,}) with "
                f"`missing='drop'`{loss}"
            )
        self.notes.append(
            f"Left out {console.count(len(bad), 'row')} with missing or unusable cells "
            f"({places(self.unit, bad)}){loss}." + as_flags(advice and f" {advice} to keep them.")
        )
        return usable


def matrix(features: Sequence[Column], rows: np.ndarray) -> np.ndarray:
    """NaN where a cell holds no usable number."""
    X = np.empty((int(rows.sum()), len(features)))
    for position, column in enumerate(features):
        X[:, position] = column.values[rows]
    X[abs(X) > limits.MAGNITUDE] = np.nan
    X += 0.0  # Formats disagree on whether zero keeps its sign.
    return X


def _fault(column: Column, row: int) -> str:
    cell, value = column.text[row].as_py(), column.values[row]
    if not cell:
        cause = "`parse` finds nothing for it" if column.parsed else "the cell is empty"
    elif np.isinf(value):
        cause = f"{quote(cell)} is infinite"
    elif np.isfinite(value):
        cause = f"{cell} is beyond the limit of {limits.MAGNITUDE:g}"
    elif numbers.is_ambiguous(cell):
        cause = f"{quote(cell)} could have a decimal mark or a thousands mark"
    elif numbers.looks_numeric(cell):
        cause = f"{quote(cell)} is not written like the table's other numbers"
    else:
        cause = f"{quote(cell)} is not a number"
    return f", column {column.number}{f' ({column})' if column.named else ''}: {cause}"


def no_rows(name: str) -> InputError:
    return InputError(f"{name} has no rows of data; give a table with a row for each example")


def quote(text: str) -> str:
    """Users' text within a message: short, on one line and free of control characters."""
    return repr(text if len(text) <= 60 else f"{text[:57]}...")


def places(unit: str, lines: Sequence[int]) -> str:
    return f"{unit}{'s' * (len(lines) > 1)} {listing(lines)}"
