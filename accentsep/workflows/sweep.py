"""Perceptron errors against the number of components, for each gamma."""

from functools import partial

import numpy as np
import pandas as pd

from accentsep.data import Dataset
from accentsep.errors import InputError
from accentsep.estimators.perceptron_grid import (
    counts_between,
    default_step,
    error_grid,
    first_error_free,
)
from accentsep.report.perceptron import error_curves_plot, error_grid_plot
from accentsep.report.summary import Table
from accentsep.report.wording import approximation
from accentsep.runtime.console import count
from accentsep.runtime.memory import require_memory
from accentsep.runtime.workers import worker_count
from accentsep.settings.separability import SweepSettings
from accentsep.spaces import EXACT_ROWS, LinearSpace, kernel_bytes, landmarks_for, scaled
from accentsep.workflows.result import Result
from accentsep.workflows.space_choices import (
    NOUNS,
    columns_phrase,
    default_components,
    gammas_of,
    unfitted,
)
from accentsep.workflows.tracked import tracked


def run(settings: SweepSettings) -> Result:
    return tracked(settings, compute)


def compute(settings: SweepSettings, data: Dataset) -> Result:
    X, rows = scaled(settings.scale, data.X), len(data.y)
    gammas, landmarks = gammas_of(settings, X), landmarks_for(rows)
    widths: dict[str, int] = {"pca-full": rows, "kpca": landmarks or rows - 1}
    available = widths.get(settings.space, len(X[0]))
    low = settings.min_components
    usual = available if settings.space == "raw" else default_components(rows)
    high = min(settings.n_components or max(low, usual), available)
    _require_columns(settings, high)

    def curve(gamma: float | None) -> tuple[np.ndarray, np.ndarray]:
        if settings.space == "raw":
            return X, data.y
        return unfitted(settings, gamma, high, landmarks).fit_transform(X), data.y

    if settings.space == "pca-full":
        basis, shuffled = (
            _all_singular_vectors(X),
            np.random.default_rng(settings.seed).permutation(data.y),
        )
        curves = [lambda: (basis, data.y), lambda: (basis, shuffled)]
        names = ["true labels", "shuffled labels"]
    else:
        curves = [partial(curve, gamma) for gamma in gammas]
        names = ["errors" if gamma is None else f"gamma {gamma:.6g}" for gamma in gammas]
    visits = len(curves) * settings.epochs * rows
    step = settings.step or default_step(low, high, visits, len(data.classes))
    counts = counts_between(low, high, step)
    each = kernel_bytes(rows, landmarks) if settings.space == "kpca" else 2 * X.nbytes
    workers = worker_count(settings.workers, each)
    errors = error_grid(
        curves, counts, settings.epochs, not settings.no_bias, settings.seed, workers
    )
    filled = np.isfinite(errors).any(axis=0)
    _require_columns(settings, counts[filled].max(initial=0))

    result = _summary(settings, data, gammas, names, counts[filled], errors[:, filled])
    if step > 1 and not settings.step:
        result.findings.append(f"To save time the counts go up by {step}; --step 1 tries each.")
    if high < available and not settings.n_components:
        result.findings.append(f"The counts stop at {high:,}; --n-components goes further.")
    result.findings += approximation(settings.space, rows)
    return result


def _require_columns(settings: SweepSettings, columns: int) -> None:
    if columns < settings.min_components:
        raise InputError(
            f"this space has fewer than {count(settings.min_components, NOUNS[settings.space])}; "
            "lower --min-components"
        )


def _all_singular_vectors(X: np.ndarray) -> np.ndarray:
    """(rows, rows): the principal components at unit length, then an arbitrary completion."""
    if len(X) > EXACT_ROWS:
        raise InputError(
            f"--space pca-full takes at most {EXACT_ROWS:,} rows and this table has {len(X):,}; "
            "use --space pca"
        )
    require_memory(32 * len(X) ** 2, f"pca-full on {len(X):,} rows", "use --space pca")
    return np.linalg.svd(X - X.mean(axis=0), full_matrices=X.shape[1] < len(X))[0]


def _summary(
    settings: SweepSettings,
    data: Dataset,
    gammas: list[float | None],
    names: list[str],
    counts: np.ndarray,
    errors: np.ndarray,
) -> Result:
    true_errors = errors[: len(gammas)]
    fewest = int(np.nanmin(true_errors))
    row, column = first_error_free(true_errors - fewest) or (0, 0)
    where = columns_phrase(settings.space, counts[column], gammas[row])
    perceptron = f"After {count(settings.epochs, 'epoch')}, the perceptron"
    findings = [
        f"{perceptron} is first free of training errors with {where}."
        if fewest == 0
        else f"{perceptron} errs at every count; at best on {fewest:,} of {len(data.y):,} rows, "
        f"with {where}.",
        "Errors prove nothing about separability: `accentsep separability` answers exactly.",
    ]
    cells = [[None if np.isnan(cell) else int(cell) for cell in line] for line in errors]
    first = {"gamma": gammas[row], "n_components": int(counts[column])} if fewest == 0 else None
    values = {
        "gammas": [gamma for gamma in gammas if gamma is not None],
        "components": counts.tolist(),
        "errors": cells[: len(gammas)],
        "first_error_free": first,
    }
    if settings.space == "pca-full":
        values["shuffled_errors"] = cells[1]
        findings[1] = _pca_full_warning(scaled(settings.scale, data.X), counts, errors[1])
    columns_name = f"{NOUNS[settings.space]}s"
    plots = {"errors": error_curves_plot(counts, errors, names, columns_name)}
    if len(gammas) > 1:
        marked = (row, column) if first else None
        plots["grid"] = error_grid_plot(counts, errors, values["gammas"], marked)
    table = pd.DataFrame(errors.T, columns=[name.capitalize() for name in names]).astype("Int64")
    table.insert(0, columns_name.capitalize(), counts)
    return Result(
        "Perceptron sweep",
        findings,
        values,
        params={"gammas": values["gammas"]},
        metrics={"fewest_errors": fewest} | ({"first_error_free": counts[column]} if first else {}),
        curves={
            "fewest_errors_by_count": dict(
                zip(counts.tolist(), np.nanmin(true_errors, axis=0).tolist(), strict=True)
            )
        },
        plots=plots,
        tables={"errors": Table(table, "The perceptron's training errors at each count.")},
    )


def _pca_full_warning(X: np.ndarray, counts: np.ndarray, shuffled: np.ndarray) -> str:
    rank = len(LinearSpace().fit(X).eigenvalues_)
    best = int(shuffled.argmin())
    return (
        f"Only the first {rank} of these vectors are principal components. The others are "
        f"arbitrary and fit shuffled labels too, down to {count(int(shuffled[best]), 'error')} "
        f"with {counts[best]}. PCA is linear, so it cannot make classes separable."
    )
