"""The inequalities (w_y - w_c) . z > 0, each for one row (z, y) and one rival class c.

They are the rows of a matrix A that is mostly zeros, so only its products are computed.
The last class's weights are fixed at zero, which leaves (classes - 1, columns) unknowns.
"""

import numpy as np


def class_scores(Z: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return Z @ np.vstack([weights, np.zeros(Z.shape[1])]).T


class Constraints:
    """The rows of A named by `cells`: flat positions (row, rival) in a (rows, classes) table."""

    def __init__(self, Z: np.ndarray, y: np.ndarray, n_classes: int, cells: np.ndarray) -> None:
        self.Z, self.y, self.n_classes = Z, y, n_classes
        self.shape = (n_classes - 1, Z.shape[1])
        self.unknowns = self.shape[0] * self.shape[1]
        rows, rivals = np.divmod(cells, n_classes)
        pairs = np.minimum(y[rows], rivals) * n_classes + np.maximum(y[rows], rivals)
        order = np.argsort(pairs, kind="stable")
        self.cells, self._rivals, self._own_classes = cells[order], rivals[order], y[rows[order]]
        used, self._point_index = np.unique(rows[order], return_inverse=True)
        self._points = Z[used]
        self._own_cells = self._point_index * n_classes + self._own_classes
        self._rival_cells = self._point_index * n_classes + self._rivals
        present, starts = np.unique(pairs[order], return_index=True)
        self._pairs = np.divmod(present, n_classes)
        self._spans = list(map(slice, starts.tolist(), [*starts[1:].tolist(), None]))

    def __len__(self) -> int:
        return len(self.cells)

    def subset(self, kept: np.ndarray) -> "Constraints":
        """The constraints under a mask, in the same order."""
        return Constraints(self.Z, self.y, self.n_classes, self.cells[kept])

    def margins(self, weights: np.ndarray) -> np.ndarray:
        """A w."""
        scores = class_scores(self._points, weights)
        return scores.take(self._own_cells) - scores.take(self._rival_cells)

    def combine(self, values: np.ndarray) -> np.ndarray:
        """A' values, shaped like the weights."""
        table = np.bincount(self._own_cells, values, len(self._points) * self.n_classes)
        table[self._rival_cells] = -values
        return table.reshape(-1, self.n_classes).T[:-1] @ self._points

    def table(self, values: np.ndarray) -> np.ndarray:
        """A value for each constraint, laid out as (rows, classes)."""
        table = np.zeros((len(self.y), self.n_classes))
        table.put(self.cells, values)
        return table

    def dense(self) -> np.ndarray:
        unit = np.eye(self.n_classes)[:, :-1]
        signs = unit[self._own_classes] - unit[self._rivals]
        return (signs[:, :, None] * self._points[self._point_index, None, :]).reshape(len(self), -1)

    def normal_matrix(self, scales: np.ndarray) -> np.ndarray:
        """The upper triangle of A' diag(scales) A; each pair of classes adds one Gram matrix."""
        free, columns = self.shape
        points = self._points.take(self._point_index, axis=0)
        points *= np.sqrt(scales)[:, None]
        grams = np.empty((len(self._spans), columns, columns))
        for span, gram in zip(self._spans, grams, strict=True):
            part = points[span]
            np.dot(part.T, part, out=gram)
        low, high = self._pairs
        classes = np.arange(free)
        involved = (classes[:, None] == low) | (classes[:, None] == high)
        matrix = np.zeros(self.shape * 2)
        matrix[classes, :, classes] = np.tensordot(involved.astype(float), grams, 1)
        matrix[low[high < free], :, high[high < free]] = -grams[high < free]
        return matrix.reshape(self.unknowns, -1)
