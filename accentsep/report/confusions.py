"""Which classes are taken for each other among held-out rows, and how far each pair overlaps."""

from bisect import bisect
from itertools import combinations

import numpy as np
import pandas as pd

from accentsep.data import Dataset
from accentsep.report.matrices import share_matrix, worst_classes
from accentsep.report.summary import Plot, Summary, Table
from accentsep.report.wording import percent
from accentsep.runtime.console import count
from accentsep.validation.intervals import HeldOut

GRADES = {0.0: "distinct", 0.1: "slight", 0.3: "heavy", 0.7: "near total"}
"""By the least overlap that gets each."""
MOST_PILLAI_CLASSES = 60
ROWS_A_FEATURE = 5
"""With fewer, Pillai's score is high for any two classes."""


def commonest_mistake(counts: np.ndarray, classes: tuple[str, ...]) -> str:
    shares = _shares(counts) * ~np.eye(len(counts), dtype=bool)
    true, given = np.unravel_index(shares.argmax(), shares.shape)
    if not shares.any():
        return "No row is given the wrong class."
    return (
        f"The worst single mistake: {percent(shares[true, given])} of '{classes[true]}' is taken "
        f"for '{classes[given]}'."
    )


def _shares(counts: np.ndarray) -> np.ndarray:
    return counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)


def confusion_plot(counts: np.ndarray, classes: tuple[str, ...], split: str) -> Plot:
    shares = _shares(counts)
    shown, cut = worst_classes(shares)
    names = [classes[code] for code in shown]
    figure, axes = share_matrix(shares[np.ix_(shown, shown)], names, names, "Blues")
    axes.set(xlabel="the model's answer (% of row)", ylabel="true class")
    mistake = commonest_mistake(counts, classes)
    return Plot(figure, f"{split}: the diagonal holds the right answers. {mistake}{cut}")


def overlaps(y: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """(classes, classes): the sum of two classes' error rates when the choice is between them.

    That estimates the area that their distributions share, from 0 to 1. `scores` are log
    likelihoods, and a tie is half an error. A class without rows gets NaN.
    """
    errors = np.full((scores.shape[1],) * 2, np.nan)
    for code in np.unique(y):
        own = scores[y == code]
        errors[code] = np.mean((own > own[:, [code]]) + 0.5 * (own == own[:, [code]]), axis=0)
    return np.minimum(errors + errors.T, 1)


def pillai(first: np.ndarray, second: np.ndarray) -> float:
    """Pillai's trace of two classes' rows, which is the R² of the class on the features."""
    X = np.vstack([first, second])
    is_first = np.arange(len(X)) < len(first)
    X, target = X - X.mean(axis=0), is_first - is_first.mean()
    X /= np.maximum(np.abs(X).max(axis=0), 1e-300)
    products = X.T @ target
    return float(products @ np.linalg.lstsq(X.T @ X, products)[0] / (target @ target))


def add_overlaps(summary: Summary, data: Dataset, held_out: HeldOut, has_priors: bool) -> None:
    sizes, classes = np.bincount(data.y), data.classes
    shared = overlaps(held_out.y, held_out.log_proba - has_priors * np.log(sizes))
    pairs = [pair for pair in combinations(range(len(classes)), 2) if shared[pair] >= 0]
    if not pairs:
        return
    pairs.sort(key=lambda pair: -shared[pair])
    grades = [[*GRADES.values()][bisect([*GRADES], shared[pair]) - 1] for pair in pairs]
    frame = pd.DataFrame(
        {"Class": classes[a], "Against": classes[b], "Overlap": shared[a, b], "Grade": grade}
        for (a, b), grade in zip(pairs, grades, strict=True)
    )
    has_rows = np.sort(sizes)[:2].sum() >= ROWS_A_FEATURE * len(data.features)
    if has_rows and len(classes) <= MOST_PILLAI_CLASSES:
        rows = [data.X[data.y == code] for code in range(len(classes))]
        frame["Pillai score"] = [pillai(rows[a], rows[b]) for a, b in pairs]
    summary.tables["overlap"] = Table(frame, "Each pair of classes, the most alike first.")
    first, second, most = frame.iloc[0, :3]
    worst = f"The overlap of '{first}' and '{second}' is {percent(most)} ({grades[0]})"
    if len(pairs) == 1:
        summary.findings.append(f"{worst}.")
        return
    shown, cut = worst_classes(shared)
    names = [classes[code] for code in shown]
    below = np.where(np.tri(len(shown), k=-1), shared[np.ix_(shown, shown)], np.nan)[1:, :-1]
    figure, axes = share_matrix(below, names[1:], names[:-1], "Oranges")
    axes.set_xlabel("overlap of each pair, in %")
    distinct = f"{grades.count('distinct'):,} of the {count(len(pairs), 'pair')} are distinct"
    caption = f"{worst}, the greatest; {distinct}." if most else "No pair of classes overlaps."
    summary.plots["overlap"] = Plot(figure, caption + cut)
