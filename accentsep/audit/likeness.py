"""How alike rows are beyond sharing a class, and whether chance explains it.

Every test asks for a large effect as well as a significant one, so that a table with many rows or
many features is not suspected for a trifle.
"""

import numpy as np

SIGNIFICANT_Z = 4.5
"""One chance in 300,000, since a table can have thousands of columns to test."""
_MOST_COLUMNS = 48


def spread_columns(count: int) -> np.ndarray:
    """The positions of the features that stand for all of them."""
    return np.linspace(0, count - 1, min(count, _MOST_COLUMNS)).astype(int)


def group_means(X: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """(groups, features), for codes that leave no gaps from 0."""
    sizes = np.bincount(codes)
    sums = np.add.reduceat(X[np.argsort(codes, kind="stable")], sizes.cumsum() - sizes)
    return sums / sizes[:, None]


def recode(values: np.ndarray) -> np.ndarray:
    """Codes from 0 without gaps, in the order of the values."""
    return np.unique(values, return_inverse=True)[1]


def class_spread(X: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row less its class's mean, and each feature's spread about those; inf for none."""
    y = recode(y)
    centred = X - X[0]
    centred -= group_means(centred, y)[y]
    spread = centred.std(axis=0)
    return centred, np.where(spread > 1e-9 * np.ptp(X, axis=0), spread, np.inf)


def residuals(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The rows standardised within their classes, with outliers pulled in."""
    centred, spread = class_spread(X, y)
    return np.clip(centred / spread, -4, 4)


def dimension(R: np.ndarray) -> float:
    """How many independent features these are worth: tr(C)^2 / tr(C^2) of their covariance."""
    C = R.T @ R
    return float(np.trace(C) ** 2 / np.sum(C**2)) if C.any() else 1.0


def likeness(
    R: np.ndarray, codes: np.ndarray, dimensions: float, ordered: bool = False
) -> tuple[float, float]:
    """The share of variance that groups explain beyond chance, and its z-score.

    Rows that share a value of a measurement are alike too, but so are rows with neighbouring
    values. So `ordered` codes count only if neighbouring groups differ about as much as any two.
    """
    sizes = np.bincount(codes)
    rows, groups = len(codes), len(sizes)
    if not 1 < groups < rows - 1 or not (total := np.sum((R - R.mean(axis=0)) ** 2)):
        return 0.0, 0.0
    means = group_means(R, codes)
    explained = sizes @ np.sum((means - R.mean(axis=0)) ** 2, axis=1)
    within = max(total - explained, 1e-9 * total) / (rows - groups)
    between, freedom = explained / (groups - 1), groups - 1.0
    if ordered:
        steps = np.sum(np.diff(means, axis=0) ** 2, axis=1) / (1 / sizes[1:] + 1 / sizes[:-1])
        if np.median(steps) - within < 0.25 * (between - within):
            return 0.0, 0.0
        if steps.mean() - within < 0.5 * (between - within):
            return 0.0, 0.0
        between, freedom = steps.mean(), freedom * 2 / 3
    # Paulson's approximation of the F distribution; importing SciPy would slow every command.
    a, b = 2 / (9 * freedom * dimensions), 2 / (9 * (rows - groups) * dimensions)
    root = (between / within) ** (1 / 3)
    z = ((1 - b) * root - (1 - a)) / np.sqrt(b * root**2 + a)
    return float(1 - within * (rows - 1) / total), float(z)
