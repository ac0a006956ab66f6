"""The best subset of each size, by trying them all: the check on a greedy ranking."""

from collections.abc import Sequence
from functools import partial
from math import comb
from typing import NamedTuple

import numpy as np

from accentsep.errors import InputError
from accentsep.estimators.selection.parallel import map_jobs
from accentsep.estimators.selection.subsets import GenerativeSubset, Subset

CHEAP_CELLS = 1e8
"""Rows x classes x subsets that the generative search scores by default."""
CALL_CELLS = 2e4
"""The fixed cost of extending a subset, in the same unit."""
CHEAP_FITS = 300
MAX_GENERATIVE_FITS, MAX_TRAINED_FITS = 5_000_000, 100_000


class Best(NamedTuple):
    loss: float
    columns: tuple[int, ...]


def search_depth(subsets: Sequence[Subset], d: int, size: int, requested: int | None) -> int:
    """The size of the largest subsets to try.

    Unless `requested`, as many as take about a second, or as long as the ranking itself did.
    """
    generative = isinstance(subsets[0], GenerativeSubset)
    if requested is not None:
        depth, limit = min(requested, size), MAX_GENERATIVE_FITS if generative else MAX_TRAINED_FITS
        if len(subsets) * _count_subsets(d, depth) > limit:
            raise InputError(
                f"trying every subset of up to {depth} of {d:,} features takes more than the limit "
                f"of {limit:,} fits; lower `verify`"
            )
        return depth

    def is_cheap(depth: int) -> bool:
        if isinstance(subsets[0], GenerativeSubset):
            cells = sum(len(s.scored.y) for s in subsets) * len(subsets[0].scores)
            calls = len(subsets) * _count_subsets(d - 1, depth - 1)
            return _count_subsets(d, depth) * cells + calls * CALL_CELLS <= CHEAP_CELLS
        ranking = sum(range(d - size + 1, d + 1))
        return _count_subsets(d, depth) <= max(ranking, CHEAP_FITS // len(subsets))

    return next((depth for depth in range(1, size) if not is_cheap(depth + 1)), size)


def best_subsets(subsets: Sequence[Subset], d: int, depth: int, workers: int | None) -> list[Best]:
    """For each size from 1 to `depth`, by the loss summed over the empty `subsets`."""
    search = partial(_starting_with, subsets, d, depth)
    branches = map_jobs(search, range(d), workers, "Features tried in every subset")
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
                grown = [
                    s.with_feature(candidate) for s, candidate in zip(subsets, found, strict=True)
                ]
                visit(grown, range(last + 1, d))

    visit(empty, [first])
    return best


def _count_subsets(d: int, depth: int) -> int:
    return sum(comb(d, size) for size in range(1, depth + 1))
