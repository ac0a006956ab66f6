"""Finds speakers and other groups in any column, or in a part of a file name."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from accentsep.audit.giveaways import is_bell_shaped, misfits
from accentsep.audit.likeness import SIGNIFICANT_Z, dimension, group_means, likeness, recode

WHOLE = "(.+)"
"""The pattern that takes a whole cell."""
_LEAST_GROUPS = 5
_LEAST_SHARE = 0.1
"""Of the variance within classes, for a group's rows to count as alike."""
_MOST_PARTS = 8
_FIELD, _RUN = r"[^\W_]++", r"(?:\d++|[^\W\d_]++)"
_GAP = r"[\W_]*+"


@dataclass(eq=False)
class Candidate:
    column: str
    pattern: str
    """A regular expression, whose first group is the part of a cell that names the row's group."""
    codes: np.ndarray
    """(rows,) from 0."""
    is_pure: bool
    """Whether each group falls in one class."""
    share: float
    """Of the variance within classes, the part that the groups explain; 0 if chance could."""
    example: str = ""

    @property
    def count(self) -> int:
        return int(self.codes.max()) + 1

    def __str__(self) -> str:
        part = "" if self.pattern == WHOLE else f"the part like {self.example!r} of "
        return f"{part}{self.column!r}"

    def evidence(self) -> str:
        alike = f"they explain {self.share:.0%} of the variance within the classes"
        reasons = ["each falls in one class"] * self.is_pure + [alike] * (self.share > 0)
        return " and ".join(reasons)


class GroupSearch:
    """Tests columns on a sample of the rows. `R` holds every row's residuals."""

    def __init__(self, R: np.ndarray, y: np.ndarray, rows: np.ndarray) -> None:
        random = np.random.default_rng(0)
        # Enough for hundreds of sampled pairs, even if each group has two rows.
        self.sample = np.sort(random.permutation(rows)[: max(3000, int(25 * len(rows) ** 0.5))])
        self.R, self.y, self.rows = R[self.sample], recode(y[self.sample]), rows
        self._every_y = y[rows]
        self._shuffled, self._dimensions = random.permutation(self.y), dimension(self.R)

    def in_text(self, column: str, cells: Sequence[str]) -> Iterator[Candidate]:
        sampled, seen = [cells[row] for row in self.sample], set()
        for pattern in _patterns(sampled):
            codes = part_codes(sampled, pattern)
            if codes.tobytes() in seen:
                continue
            seen.add(codes.tobytes())
            is_pure, share = self._is_pure(codes), self._share(self.R, codes)
            if is_pure or share:
                codes = part_codes(cells, pattern)
                example = next(m[1] for cell in sampled if (m := re.match(pattern, cell)))
                found = Candidate(column, pattern, codes, is_pure, share, example)
                if _repeats(np.bincount(codes[self.rows]), 0.5) and self.has_enough(found):
                    yield found

    def in_numbers(self, column: str, values: np.ndarray, own: np.ndarray) -> Candidate | None:
        """The column as groups, unless it could be a measurement. `own` marks it within R."""
        sizes = np.unique(values[self.rows], return_counts=True)[1]
        if not _repeats(sizes, 0.8) or len(sizes) < 3:
            return None
        codes = recode(values[self.sample])
        is_pure = self._is_pure(codes)
        R = self.R[:, ~own] if own.any() else self.R
        if share := self._share(R, codes, ordered=True):
            # With few values, a trend also makes neighbouring ones differ much.
            trend = np.column_stack([codes, group_means(codes[:, None], self.y)[self.y]])
            trend -= trend.mean(axis=0)
            share *= bool(self._share(R - trend @ np.linalg.lstsq(trend, R)[0], codes, True))
        if share or (is_pure and self._looks_assigned(values[self.rows], sizes, codes)):
            return Candidate(column, WHOLE, recode(values), is_pure, share)
        return None

    def has_enough(self, found: Candidate) -> bool:
        """Whether there are enough groups to be speakers, unlike sexes or a train and test set."""
        classes = self.y.max() + 1
        if not found.is_pure:
            return found.count >= _LEAST_GROUPS
        return found.count >= (max(4, 1.5 * classes) if found.share else 3 * classes)

    def choose(self, found: list[Candidate]) -> Candidate:
        """The most telling candidate, or a coarser one whose members are alike in their turn.

        That is a speaker over their recordings, and holding the speaker out holds those out too.
        """
        best = max(found, key=lambda c: (c.is_pure and c.share > 0, round(c.share, 2)))
        while coarser := [other for other in found if self._gathers(other, best)]:
            best = max(coarser, key=lambda other: other.share)
        return best

    def _gathers(self, coarse: Candidate, fine: Candidate) -> bool:
        if coarse.count >= fine.count or misfits(fine.codes, coarse.codes):
            return False
        inner, outer = recode(fine.codes[self.sample]), recode(coarse.codes[self.sample])
        if np.bincount(np.unique(np.column_stack([self.y, outer]), axis=0)[:, 0]).min() < 2:
            return False
        means = group_means(self.R, inner)
        share, z = likeness(means, outer[np.unique(inner, return_index=True)[1]], dimension(means))
        return share >= _LEAST_SHARE and z >= 3

    def _is_pure(self, codes: np.ndarray) -> bool:
        mixed = misfits(codes, self.y)
        if mixed > 0.02 * len(codes):
            return False
        by_chance = misfits(codes, self._shuffled)
        return by_chance >= 8 and mixed <= 0.03 * by_chance

    def _share(self, R: np.ndarray, codes: np.ndarray, ordered: bool = False) -> float:
        share, z = likeness(R, codes, min(self._dimensions, max(1, R.shape[1])), ordered)
        return share if share >= _LEAST_SHARE and z >= SIGNIFICANT_Z else 0.0

    def _looks_assigned(self, values: np.ndarray, sizes: np.ndarray, codes: np.ndarray) -> bool:
        """Whether numbers that each fall in one class are codes, not a measurement that separates.

        Codes come in blocks of rows, or equally often, or with their classes in no order.
        """
        classes = self.y[np.unique(codes, return_index=True)[1]]
        changes = np.count_nonzero(np.diff(classes))
        chance = (1 - np.sum((np.bincount(classes) / len(classes)) ** 2)) * (len(classes) - 1)
        in_blocks = np.count_nonzero(np.diff(values)) < min(1.5 * len(sizes), len(values) / 2)
        is_even = sizes.var() < 0.05 * sizes.mean() and len(sizes) >= 2 * _LEAST_GROUPS

        is_listed = in_blocks and not is_bell_shaped(values, self._every_y)
        return bool(is_listed or is_even or changes > max(0.5 * chance, 2 * self.y.max()))


def part_codes(cells: Sequence[str], pattern: str) -> np.ndarray:
    """A code for each cell's part, in order of appearance. A cell without that part is alone."""
    match = re.compile(pattern, re.DOTALL).match
    parts = [found[1] if (found := match(cell)) else row for row, cell in enumerate(cells)]
    return pd.factorize(np.array(parts, dtype=object))[0]


def _patterns(cells: list[str]) -> Iterator[str]:
    """The whole cell; then, in names of files, each stem and each single part."""
    yield WHOLE
    some = cells[:: 1 + len(cells) // 50]
    is_prose = np.mean([" " in cell and not re.search(r"\.\w{2,4}$", cell) for cell in some]) > 0.5
    if is_prose or len(set(cells)) < _LEAST_GROUPS:
        return
    for unit in (_FIELD, _RUN):
        parts = int(np.median([len(re.findall(unit, cell)) for cell in some]))
        for count in range(1, min(parts, _MOST_PARTS)):
            if unit == _FIELD:
                yield rf"(.+?)(?:[\W_]++{unit}){{{count}}}{_GAP}$"
            yield f"((?:{_GAP}{unit}){{{count}}})"
        for skipped in range(max(1, parts - _MOST_PARTS), parts):
            yield f"(?:{_GAP}{unit}){{{skipped}}}{_GAP}({unit})"


def _repeats(sizes: np.ndarray, least: float) -> bool:
    """Whether this share of the rows have company, and no group has most of them."""
    return bool(sizes[sizes > 1].sum() >= least * sizes.sum() and 2 * sizes.max() <= sizes.sum())
