"""A table's whole answer: the verdict, the fewest components, controls, and pairs of classes."""

from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import combinations
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from accentsep.data import Dataset
from accentsep.estimators.perceptron_grid import first_error_free_count
from accentsep.runtime.workers import map_threads, worker_count
from accentsep.separability import controls
from accentsep.separability.certificates import Verdict, weights_hold
from accentsep.separability.components import FewestComponents, affordable_components
from accentsep.separability.projections import Components, SpaceSpec, components_of
from accentsep.separability.verdicts import conflicting_duplicates, decide, with_few_blocking_rows
from accentsep.separability.whitening import Whitened
from accentsep.spaces import ALL_COMPONENTS_ROWS, kernel_bytes

MOST_CLASSES = 60
"""Pairs are tested for up to this many classes."""
THREADED_ROWS = 900
"""On fewer rows the solver mostly holds the interpreter lock, so threads would not help."""
FULL_KERNEL_ROWS = 2000
"""Up to this many rows, a verdict on every kernel component takes seconds."""

Pairs = dict[tuple[int, int], bool | None]
Rest = list[bool | None]


@dataclass
class GammaResult:
    """What was found for one gamma, or for the principal components."""

    gamma: float | None
    fewest: FewestComponents
    separable: bool | None
    perceptron: int | None = None

    def to_json(self) -> dict[str, Any]:
        return {
            "gamma": self.gamma,
            "separable": self.separable,
            "min_components": self.fewest.proved_count,
            "more_than": self.fewest.more_than,
            "at_most": self.fewest.count,
            "perceptron_components": self.perceptron,
        }


@dataclass
class Answer:
    verdict: Verdict
    space: SpaceSpec
    """Gives the verdict's columns."""
    pairs_verdict: Verdict
    """The verdict on whose columns `pairs` and `rest` are tested."""
    by_gamma: list[GammaResult] = field(default_factory=list)
    best: GammaResult | None = None
    controls: list["controls.Control"] = field(default_factory=list)
    pairs: Pairs = field(default_factory=dict)
    rest: Rest = field(default_factory=list)


def find_answer(
    data: Dataset,
    space: SpaceSpec,
    gammas: list[float | None],
    max_components: int | None,
    n_shuffles: int | None,
    seed: int,
    workers: int | None,
) -> Answer:
    """The verdict is at `space.n_components`, or else at the fewest components that separate."""
    rows = len(data.y)
    each = kernel_bytes(rows) if space.space == "kpca" else 8 * data.X.nbytes
    workers = worker_count(workers, each) if rows >= THREADED_ROWS else 1
    affordable = max_components or affordable_components(rows, len(data.classes))
    with threadpool_limits(1):  # the matrices are too small to gain from more
        if space.space == "raw":  # no scaling changes this verdict, and any would round the rows
            verdict = decide(data.X, data.y)
            answer, fitted = Answer(verdict, SpaceSpec(), verdict), list[Components]()
        else:
            answer, fitted = _among_components(data, space, gammas, affordable, seed, workers)
        if answer.verdict.separable:
            _add_controls(answer, data, fitted, affordable, n_shuffles, seed, workers)
        if len(data.classes) <= MOST_CLASSES:
            tested = answer.pairs_verdict
            # All the principal components span the features, so their verdicts are the same.
            whole = space.space == "pca" and tested.features.shape[1] == Whitened(data.X).rank
            answer.pairs, answer.rest = (
                _two_classes_as_read(data, tested.separable)
                if whole or space.space == "raw"
                else _two_classes(tested.features, data.y, tested.separable)
            )
        return replace(answer, verdict=with_few_blocking_rows(answer.verdict))


def _among_components(
    data: Dataset,
    space: SpaceSpec,
    gammas: list[float | None],
    affordable: int,
    seed: int,
    workers: int,
) -> tuple[Answer, list[Components]]:
    """The answer, and the components of each gamma, the best first."""
    y, given = data.y, space.n_components
    limit = given or affordable
    if identical := conflicting_duplicates(data.X, y):
        space = replace(space, gamma=gammas[0], n_components=limit)
        Z = space.components(data.X).Z
        verdict = replace(decide(Z, y), identical_rows=identical)
        never = FewestComponents(None, Z.shape[1], Z.shape[1], verdict)
        results = [GammaResult(gamma, never, verdict.separable) for gamma in gammas]
        return Answer(verdict, space, verdict, results, results[0]), []

    computed = None if len(y) <= ALL_COMPONENTS_ROWS else max(limit, affordable)
    if space.space == "pca":  # once scaled, rounding noise could pass for a component
        computed = max(1, Whitened(data.X).rank)

    def search(gamma: float | None) -> tuple[GammaResult, Components]:
        components = components_of(data, replace(space, gamma=gamma, n_components=computed))
        fewest = components.fewest(y, limit)
        settled = fewest.count or given or fewest.columns == components.rank
        estimate = first_error_free_count(components.Z, y, fewest.more_than, len(gammas), seed)
        separable = fewest.verdict.separable if settled else None
        return GammaResult(gamma, fewest, separable, estimate), components

    searched = map_threads(search, gammas, workers, "Gammas tried")
    ranked = sorted(searched, key=lambda pair: _sort_key(pair[0]))
    best, fitted = ranked[0][0], [components for _, components in ranked]
    verdict, space = best.fewest.verdict, replace(space, gamma=best.gamma, n_components=computed)
    if best.separable and given:
        verdict = _extend_weights(verdict, fitted[0].Z[:, :limit])
    elif best.separable is None and not given:
        verdict, space = _with_every_component(data, space, verdict)
        best.separable = verdict.separable
    verdict = replace(verdict, identical_rows=())  # rows that differ may share their components
    results = [result for result, _ in searched]
    return Answer(verdict, space, verdict if given else best.fewest.verdict, results, best), fitted


def _sort_key(result: GammaResult) -> tuple[float, ...]:
    """Proved counts, lowest first; then unproved counts, undecided gammas, and inseparable ones."""
    fewest = result.fewest
    if fewest.count:
        return (not fewest.proved, fewest.count)
    return (2, result.separable is False, -(result.gamma or 0))


def _extend_weights(verdict: Verdict, Z: np.ndarray) -> Verdict:
    """A separation of Z's leading columns, with zero weights for its other columns."""
    assert verdict.weights is not None
    extra = Z.shape[1] - verdict.features.shape[1]
    weights = np.insert(verdict.weights, [-1] * extra, 0.0, axis=1) if extra else verdict.weights
    holds = weights_hold(Z, verdict.labels, weights)
    return replace(verdict, features=Z, weights=weights) if holds else verdict


def _with_every_component(
    data: Dataset, space: SpaceSpec, so_far: Verdict
) -> tuple[Verdict, SpaceSpec]:
    """All principal components span the features. All kernel components fit any labels."""
    if space.space == "pca":
        return decide(data.X, data.y), SpaceSpec()
    if len(data.y) <= FULL_KERNEL_ROWS:
        whole = replace(space, n_components=None)
        components = whole.components(data.X)
        if components.Z.shape[1] == components.rank:
            return decide(components.Z, data.y), whole
    return Verdict(None, so_far.features, data.y), space


def _add_controls(
    answer: Answer,
    data: Dataset,
    fitted: list[Components],
    affordable: int,
    n_shuffles: int | None,
    seed: int,
    workers: int,
) -> None:
    """Without a count of components, shuffles are tested on the columns of the verdict."""
    true_count = answer.best and answer.best.fewest.count
    whitened = None if true_count else Whitened(data.X)
    separates = (
        controls.separates_in_any(fitted, true_count)
        if true_count
        else lambda y: answer.space.space == "kpca" or decide(data.X, y, whitened).separable
    )
    for unit, labellings in controls.shuffled_labels(data, n_shuffles, seed).items():
        control = controls.permutation_test(unit, labellings, separates, workers)
        answer.controls.append(control)
        if true_count:
            counted, guess = controls.LEAST_SHUFFLES, true_count
            if unit == "rows":  # random labels need about half the rows for two classes (Cover)
                guess = max(1, round(len(data.y) / (1 + np.log2(len(data.classes)))))
                counted = counted if n_shuffles else controls.COUNTED_ROW_SHUFFLES
            limit = max(affordable, true_count)
            control.counts = controls.count_components(
                labellings[:counted], fitted, limit, guess, workers
            )


def _two_classes(X: np.ndarray, y: np.ndarray, separable: bool | None) -> tuple[Pairs, Rest]:
    """Weights that separate all the classes separate every pair, but not each from the rest.

    A class that does not separate from one other does not separate from the rest.
    """
    codes, pairs = range(y.max() + 1), {}
    for a, b in combinations(codes, 2):
        rows = np.flatnonzero((y == a) | (y == b))
        pairs[a, b] = separable or decide(X[rows], (y[rows] == b) * 1).separable
    blocked = {code for pair, apart in pairs.items() if apart is False for code in pair}
    whitened = Whitened(X)
    return pairs, [c not in blocked and decide(X, (y == c) * 1, whitened).separable for c in codes]


@lru_cache(maxsize=1)
def _two_classes_as_read(data: Dataset, separable: bool | None) -> tuple[Pairs, Rest]:
    """Kept, since an analysis tests the features and then their principal components."""
    return _two_classes(data.X, data.y, separable)
