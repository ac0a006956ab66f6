"""Rows that no column relates: near copies, and neighbours in the file."""

import numpy as np

from accentsep.audit.likeness import SIGNIFICANT_Z, class_spread, dimension, recode, spread_columns

STRETCHES = 5
_LEAST_CORRELATION = 0.2
_COPY_DIMENSIONS = 16
_COPY_DISTANCE = 0.2
"""The most that copies differ by, as a root mean square in standard deviations within a class."""
_SHELL = 2.5
_SAMPLED_PAIRS = 4_000_000


def copy_space(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The rows in few dimensions, where a distance is about that of `_COPY_DISTANCE`."""
    X = X[:, spread_columns(X.shape[1])]
    spread = class_spread(X, y)[1]
    Z = ((X - X.mean(axis=0)) / spread)[:, np.isfinite(spread)]
    if Z.shape[1] > _COPY_DIMENSIONS:
        mixing = np.random.default_rng(0).normal(size=(Z.shape[1], _COPY_DIMENSIONS))
        Z = Z @ np.linalg.qr(mixing)[0]
    return Z / np.sqrt(max(1, Z.shape[1]))


def copy_radius(Z: np.ndarray) -> float | None:
    """The distance within which distinct rows are copies, if any are.

    Chance puts more pairs in the shell around a distance than within it. Copies leave it empty.
    """
    if len(Z) < 10 or not Z.shape[1]:
        return None
    Z = np.random.default_rng(0).permutation(Z)
    norms, far, parts = np.sum(Z**2, axis=1), _SHELL * _COPY_DISTANCE, []
    sampled, step = min(len(Z), max(100, _SAMPLED_PAIRS // len(Z))), 1 + 500_000 // len(Z)
    for start in range(0, sampled, step):
        block = slice(start, start + step)
        squares = norms[block, None] + norms[start:] - 2 * Z[block] @ Z[start:].T
        row, other = np.nonzero(squares < far**2)
        parts.append(squares[row, other][other > row])
    distances = np.sort(np.concatenate(parts))[: 50 * sampled].clip(1e-12) ** 0.5
    if len(distances) == 50 * sampled:
        far = distances[-1]
    ends = distances[distances * _SHELL < far]
    inner = np.searchsorted(distances, ends, "right")
    total = np.searchsorted(distances, _SHELL * ends, "right")
    # The log-likelihood ratio of so many close pairs, against points spread evenly.
    share, dimensions = inner / total, np.clip(dimension(Z) / 2, 1, 3)
    chance = (ends / np.append(distances, far)[total]) ** dimensions
    rest = (1 - share) * np.log(np.maximum(1 - share, 1e-12) / (1 - chance))
    evident = (share >= 0.75) & (total * (share * np.log(share / chance) + rest) >= 14)
    if not evident.any():
        return None
    return float(1.25 * ends[np.where(evident, 4 * inner - 3 * total, -1).argmax()])


def near_copies(Z: np.ndarray, y: np.ndarray, radius: float) -> np.ndarray:
    """Codes that are equal among the rows within `radius` of one another, or of a third."""
    from scipy.spatial import KDTree

    distances, nearest = KDTree(Z).query(Z, 8, eps=1, distance_upper_bound=2 * radius)
    row, rank = np.nonzero(distances <= radius)
    codes = _components(row, nearest[row, rank], len(Z))
    # Much of a class in one tight cluster is a finding about the class, and must stay learnable.
    cells = recode(codes * (y.max() + 1) + y)
    is_cluster = np.bincount(cells)[cells] > np.maximum(4, np.bincount(y)[y] / 4)
    return recode(np.where(np.isin(codes, codes[is_cluster]), -1 - np.arange(len(Z)), codes))


def join(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Codes that are equal wherever those of either array are, and along chains of such rows."""
    offset = first.max() + 1
    return _components(first, offset + second, offset + second.max() + 1)[first]


def _components(starts: np.ndarray, ends: np.ndarray, nodes: int) -> np.ndarray:
    from scipy.sparse import coo_array, csgraph

    links = coo_array((np.ones(len(starts)), (starts, ends)), (nodes, nodes))
    return csgraph.connected_components(links, directed=False)[1].astype(np.int64)


def neighbour_correlation(R: np.ndarray, y: np.ndarray) -> float:
    """The correlation of each row's residuals with the next one's in its class; 0 unless clear."""
    order = np.argsort(y, kind="stable")
    R, same = R[order], np.diff(y[order]) == 0
    if same.sum() < 15:
        return 0.0
    # Sorting a table by a feature makes neighbours of unrelated rows, so its trend is removed.
    steps = np.diff(R, axis=0)[same]
    rises, falls = np.sum(steps > 0, axis=0), np.sum(steps < 0, axis=0)
    if (is_sorted := np.minimum(rises, falls) < 0.02 * np.maximum(rises, falls)).any():
        curve, R = np.vander(R[:, is_sorted.argmax()], 6), R[:, ~is_sorted]
        for rows in np.split(np.arange(len(R)), np.flatnonzero(~same) + 1):
            R[rows] -= curve[rows] @ np.linalg.lstsq(curve[rows], R[rows])[0]
    if (variance := np.sum(R**2) / len(R)) < 1e-9:
        return 0.0
    correlation = float(np.sum(R[1:] * R[:-1], axis=1)[same].mean() / variance)
    z = correlation * np.sqrt(same.sum() * dimension(R))
    return correlation if correlation >= _LEAST_CORRELATION and z >= SIGNIFICANT_Z else 0.0


def stretches(R: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Each row's unbroken stretch of its class, from 0. Stretches end where the rows jump."""
    codes = np.zeros(len(y), dtype=np.int64)
    for code in np.unique(y):
        rows = np.flatnonzero(y == code)
        if len(rows) < 2:
            continue
        length, cuts = len(rows) / STRETCHES, np.arange(1, len(rows))
        sums = np.vstack([np.zeros(R.shape[1]), R[rows].cumsum(axis=0)])
        jumps = np.zeros(len(cuts))
        for width in (1, 3):
            before, after = (cuts - width).clip(0), (cuts + width).clip(max=len(rows))
            change = sums[after] - 2 * sums[cuts] + sums[before]
            jumps += np.linalg.norm(change, axis=1) / width
        jumps = jumps.clip(1e-9, np.sort(jumps)[-min(STRETCHES - 2, len(jumps))] + 1e-9)
        for number in range(1, STRETCHES):
            nearness = 1 / (1 + ((cuts - number * length) / length) ** 2)
            codes[rows[cuts[np.argmax(jumps * nearness)] :]] += 1
    return recode(codes)
