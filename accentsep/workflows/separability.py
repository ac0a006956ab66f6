"""Exact verdicts in one space, the fewest components for each gamma, and shuffled controls."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from accentsep.data import Dataset
from accentsep.errors import InputError
from accentsep.estimators.perceptron_grid import counts_between, default_step, errors_by_count
from accentsep.runtime.files import Output, write_whole
from accentsep.runtime.workers import map_threads, worker_count
from accentsep.separability import Fewest, Verdict, affordable_components, components_of
from accentsep.separability.controls import chance_count, pair_verdicts, rest_verdicts, shuffles
from accentsep.separability.frames import rank_of
from accentsep.separability.projections import Components, widened
from accentsep.separability.verdicts import clashes, decide, first_equal_rows, thinned
from accentsep.settings.separability import PerceptronOptions, SeparabilitySettings
from accentsep.spaces import EXACT_ROWS, kernel_bytes, scaled
from accentsep.workflows.result import Result
from accentsep.workflows.separability_summary import MOST_CLASSES, Answer, Outcome, summary
from accentsep.workflows.space_choices import ALL_COMPONENTS_ROWS, gammas_of, unfitted
from accentsep.workflows.tracked import tracked

ROW_SHUFFLES = 5
GROUP_SHUFFLES = 19
"""True labels that beat 19 shuffles would do so by chance one time in 20."""
THREADED_ROWS = 900
"""On fewer rows the solver mostly holds the interpreter lock, so threads would not help."""
FULL_KERNEL_ROWS = 2000
"""Up to this many rows, a verdict on every kernel component takes seconds."""


def run(settings: SeparabilitySettings) -> Result:
    path = settings.certificate
    if path is None:
        return tracked(settings, compute)
    Output(path, "its kind", lambda path: True, settings.data)
    return tracked(settings, lambda settings, data: _saved(compute(settings, data), path))


def _saved(result: Result, path: Path) -> Result:
    if certificate := result.files.get("certificate.npz"):
        write_whole(path, certificate)
    result.values["certificate"] = str(path) if certificate else None
    result.findings.append(
        f"The certificate is in {path}." if certificate else f"Nothing was written to {path}."
    )
    return result


def compute(settings: SeparabilitySettings, data: Dataset) -> Result:
    rows = len(data.y)
    if settings.space == "kpca" and rows > EXACT_ROWS:
        raise InputError(
            f"exact kernel verdicts take at most {EXACT_ROWS:,} rows and this table has {rows:,} "
            f"(about {kernel_bytes(rows) / 1e9:.0f} GB); use fewer rows, or --space raw or pca"
        )
    each = kernel_bytes(rows) if settings.space == "kpca" else 8 * data.X.nbytes
    workers = worker_count(settings.workers, each) if rows >= THREADED_ROWS else 1
    find = _in_raw_space if settings.space == "raw" else _among_components
    with threadpool_limits(1):  # the matrices are too small to gain from more
        answer = find(settings, data, workers)
    return summary(settings, data, answer)


def _in_raw_space(settings: SeparabilitySettings, data: Dataset, workers: int) -> Answer:
    """No scaling changes this verdict, and any would round the features, so none is applied."""
    verdict = decide(data.X, data.y)
    answer = _with_parts(Answer(thinned(verdict)), verdict)
    if verdict.separable:
        for unit, labellings in _shuffled(settings, data).items():
            verdicts = map_threads(lambda y: decide(data.X, y), labellings, workers, "Controls")
            answer.raw_controls[unit] = [control.separable for control in verdicts]
    return answer


def _among_components(settings: SeparabilitySettings, data: Dataset, workers: int) -> Answer:
    X, y = scaled(settings.scale, data.X)[first_equal_rows(data.X)], data.y
    reach = settings.max_components or affordable_components(len(y), len(data.classes))
    limit = settings.n_components or reach
    wanted = None if len(y) <= ALL_COMPONENTS_ROWS else max(limit, reach)
    if settings.space == "pca":  # once scaled, rounding noise could pass for a component
        wanted = max(1, rank_of(data.X))

    def components(gamma: float | None, most: int | None = wanted) -> Components:
        return components_of(unfitted(settings, gamma, most), X)

    gammas = gammas_of(settings, X)
    if identical := clashes(data.X, y):
        Z = components(gammas[0], limit).Z
        verdict = replace(decide(Z, y), identical_rows=identical)
        blocked = Fewest(None, Z.shape[1], Z.shape[1], verdict)
        outcomes = [Outcome(gamma, blocked, verdict.separable) for gamma in gammas]
        return _with_parts(Answer(verdict, outcomes, outcomes[0]), verdict)

    def explore(gamma: float | None) -> tuple[Outcome, Components]:
        space = components(gamma)
        fewest = space.fewest(y, limit)
        settled = fewest.count or settings.n_components or fewest.columns == space.rank
        estimate = _perceptron_estimate(space.Z, data, len(gammas), settings.seed)
        return Outcome(
            gamma, fewest, fewest.verdict.separable if settled else None, estimate
        ), space

    explored = map_threads(explore, gammas, workers, "Gammas")
    ranked = sorted(explored, key=lambda pair: _merit(pair[0]))
    best, spaces = ranked[0][0], [space for _, space in ranked]
    verdict = best.fewest.verdict
    if best.separable and settings.n_components:
        verdict = widened(verdict, spaces[0].Z[:, :limit])
    elif best.separable is None and not settings.n_components:
        verdict = _with_every_component(data, best, components)
        best.separable = verdict.separable
    verdict = replace(verdict, identical_rows=())  # rows that differ may share their components
    answer = Answer(thinned(verdict), [outcome for outcome, _ in explored], best)
    if best.fewest.count:
        most = max(reach, best.fewest.count)
        for unit, labellings in _shuffled(settings, data).items():
            guess = chance_count(len(y), len(data.classes)) if unit == "rows" else best.fewest.count
            answer.controls[unit] = _fewest_for(labellings, spaces, most, guess, workers)
    return _with_parts(answer, verdict if settings.n_components else best.fewest.verdict)


def _merit(outcome: Outcome) -> tuple[float, ...]:
    """Proved counts first, the lowest leading; an open question outranks a refusal."""
    fewest = outcome.fewest
    if fewest.count:
        return (not fewest.proved, fewest.count)
    return (2, outcome.separable is False, -(outcome.gamma or 0))


def _with_every_component(
    data: Dataset, best: Outcome, components: Callable[[float | None, int | None], Components]
) -> Verdict:
    """All principal components span the features. All kernel components fit any labels."""
    if best.gamma is None:
        return decide(data.X, data.y)
    if len(data.y) <= FULL_KERNEL_ROWS:
        space = components(best.gamma, None)
        if space.Z.shape[1] == space.rank:
            return decide(space.Z, data.y)
    return Verdict(None, best.fewest.verdict.features, data.y)


def _perceptron_estimate(Z: np.ndarray, data: Dataset, curves: int, seed: int) -> int | None:
    """The first count at which a default perceptron ends without errors."""
    epochs, columns = PerceptronOptions().epochs, Z.shape[1]
    step = default_step(1, columns, 3 * curves * epochs * len(Z), len(data.classes))
    counts = counts_between(1, columns, step)
    clean = counts[errors_by_count(Z, data.y, counts, epochs, True, seed) == 0]
    return int(clean[0]) if len(clean) else None


def _shuffled(settings: SeparabilitySettings, data: Dataset) -> dict[str, list[np.ndarray]]:
    """Equal rows keep one label, or no shuffle could be separable."""
    units = {"rows": (first_equal_rows(data.X), ROW_SHUFFLES)}
    if data.groups is not None:
        units[data.group_noun] = (data.groups, GROUP_SHUFFLES)
    drawn = {
        name: shuffles(
            data.y, unit, usual if settings.controls is None else settings.controls, settings.seed
        )
        for name, (unit, usual) in units.items()
    }
    return {name: labellings for name, labellings in drawn.items() if labellings}


def _fewest_for(
    labellings: list[np.ndarray], spaces: list[Components], limit: int, guess: int, workers: int
) -> list[Fewest]:
    """Each shuffle gets its best gamma, as the true labels did. The first shows where to look."""

    def at_its_best(y: np.ndarray, guess: int) -> Fewest:
        best = spaces[0].fewest(y, limit, guess)
        for space in spaces[1:]:
            if fewer := (best.count or limit + 1) - 1:
                other = space.fewest(y, fewer, fewer)
                floor = min(best.more_than, other.more_than)
                best = replace(other if other.count else best, more_than=floor)
        return best

    first = at_its_best(labellings[0], guess)
    others = partial(at_its_best, guess=first.count or limit)
    return [first, *map_threads(others, labellings[1:], workers, "Controls")]


def _with_parts(answer: Answer, verdict: Verdict) -> Answer:
    if verdict.labels.max() < MOST_CLASSES:
        answer.part_columns = verdict.features.shape[1]
        answer.pairs, answer.rest = pair_verdicts(verdict), rest_verdicts(verdict)
    return answer
