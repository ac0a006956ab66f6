"""The best subset of each size, by trying them all: the check on a greedy ranking."""

from collections.abc import Sequence
from functools import partial
from math import comb
from typing import NamedTuple

import numpy as np

from accentsep.errors import InputError
from accentsep.estimators.selection.pace import Pace
from accentsep.estimators.selection.subsets import Generative, Subset

CHEAP_CELLS = 1e8
"""Rows x classes x subsets that the generative search may score unasked."""
CALL_CELLS = 2e4
"""The fixed cost of extending a subset, in the same unit."""
CHEAP_FITS = 300
MAX_FITS = {True: 5_000_000, False: 100_000}
"""For the generative and for trained methods."""


class Best(NamedTuple):
    loss: float
    columns: tuple[int, ...]


def cheap_depth(subsets: Sequence[Subset], d: int, size: int) -> int:
    """The largest subsets that can all be tried in about a second, or in the ranking's own time."""

    def is_cheap(depth: int) -> bool:
        if isinstance(subsets[0], Generative):
            cells = sum(len(s.scored.y) for s in subsets) * len(subsets[0].scores)
            calls = len(subsets) * _subsets(d - 1, depth - 1)
            return _subsets(d, depth) * cells + calls * CALL_CELLS <= CHEAP_CELLS
        ranking = sum(range(d - size + 1, d + 1))
        return _subsets(d, depth) <= max(ranking, CHEAP_FITS // len(subsets))

    depth = 1
    while depth < size and is_cheap(depth + 1):
        depth += 1
    return depth


def check_depth(subsets: Sequence[Subset], d: int, depth: int) -> None:
    limit = MAX_FITS[isinstance(subsets[0], Generative)]
    if len(subsets) * _subsets(d, depth) > limit:
        raise InputError(
            f"trying every subset of up to {depth} of {d:,} features takes more than the limit "
            f"of {limit:,} fits; lower `verify`"
        )


def best_subsets(subsets: Sequence[Subset], d: int, depth: int, pace: Pace) -> list[Best]:
    """For each size from 1 to `depth`, by the loss summed over the empty `subsets`."""
    search = partial(_starting_with, subsets, d, depth)
    branches = pace.map(search, range(d - 1, -1, -1), title="Trying every subset")
    return [min(of_size) for of_size in zip(*branches, strict=True)]


def _starting_with(empty: Sequence[Subset], d: int, depth: int, first: int) -> list[Best]:
    best = [Best(np.inf, ())] * depth

    def visit(subsets: Sequence[Subset], features: Sequence[int]) -> None:
        columns = subsets[0].columns
        for found in zip(*(subset.candidates(features) for subset in subsets), strict=True):
            last = found[0].feature
            here = Best(sum(candidate.loss for candidate in found), (*columns, last))
            best[len(columns)] = min(best[len(columns)], here)
            if len(columns) + 1 < depth and last + 1 < d:
                grown = [s.plus(candidate) for s, candidate in zip(subsets, found, strict=True)]
                visit(grown, range(last + 1, d))

    visit(empty, [first])
    return best


def _subsets(d: int, depth: int) -> int:
    return sum(comb(d, size) for size in range(1, depth + 1))
