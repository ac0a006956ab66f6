"""The scalings that learn from the classes, against plain versions of them."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist, pdist
from scipy.stats import rankdata
from sklearn.kernel_ridge import KernelRidge
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import KernelCenterer, scale

from accentsep.spaces import scaled
from accentsep.spaces.metrics import LocalWhitening, Ranks, RelevanceWeights
from tests.spaces.test_discriminant import table


def test_local_whitening_gives_the_mahalanobis_distance_of_steps_between_neighbours():
    X, y = table(0, rows=90)
    X[:, 1] = 100 * X[:, 0] + 30 * X[:, 1]
    rows, steps = scale(X), []
    for own in (rows[y == code] for code in range(3)):
        nearest = NearestNeighbors(n_neighbors=3).fit(own).kneighbors(return_distance=False)
        steps += [*(own[:, None] - own[nearest])]
    covariance = np.vstack(steps).T @ np.vstack(steps)
    covariance += 0.1 * covariance.diagonal().mean() * np.eye(4)
    expected = pdist(rows, "mahalanobis", VI=np.linalg.inv(covariance))
    found = LocalWhitening().fit_transform(X, y)
    assert pdist(found) / pdist(found).mean() == pytest.approx(expected / expected.mean())
    assert found.var(axis=0).sum() == pytest.approx(1)


def test_ranks_are_scipys_with_ties_and_hold_outside_the_training_range():
    random = np.random.default_rng(0)
    X = np.c_[random.lognormal(0, 2, 600), random.integers(0, 3, 600), np.ones(600)]
    ranks = Ranks.from_arrays(Ranks().fit(X).to_arrays())
    assert ranks.transform(X) == pytest.approx(rankdata(X, axis=0) / 600, abs=0.02)
    ends = ranks.transform(np.array([X.min(axis=0), X.max(axis=0)]))
    assert ranks.transform(np.array([[-1e200] * 3, [1e200] * 3])) == pytest.approx(ends)


def test_relevance_is_the_slope_of_a_kernel_ridge_regression(monkeypatch):
    monkeypatch.setattr("accentsep.spaces.metrics.RELEVANCE_ROWS", [60])
    X, y = table(0, rows=60)
    rows, centre = (X - X.mean(axis=0)) / np.sqrt(X.var(axis=0).sum()), KernelCenterer()

    def kernel(new):
        return np.exp(-np.sqrt(0.05) * cdist(new, rows))

    matrix = centre.fit_transform(kernel(rows))
    peer = KernelRidge(0.05 * matrix.diagonal().mean(), kernel="precomputed")
    peer.fit(matrix, np.eye(3)[y] - 1 / 3)
    slopes = np.array(
        [
            np.linalg.norm(peer.predict(kernel(rows + step)) - peer.predict(kernel(rows - step)))
            for step in 1e-5 * np.eye(4)
        ]
    )
    weights = RelevanceWeights().fit(X, y).weights_
    assert weights / weights.max() == pytest.approx(slopes / slopes.max(), abs=0.01)


def test_columns_that_matter_only_together_outweigh_noise():
    X = np.random.default_rng(0).normal(size=(400, 8))
    spreads = scaled("rank", X, X[:, 0] * X[:, 1] > 0).std(axis=0)
    assert spreads[:2].min() > 4 * spreads[2:].max()


@given(
    st.integers(0, 999),
    st.sampled_from(["local", "rank"]),
    st.sampled_from([(4, 1), (9, 30), (60, 4)]),
    st.sampled_from([0, 1e-100, 1, 1e100]),
)
def test_copies_constants_lone_rows_and_any_unit_stay_finite(seed, kind, shape, unit):
    X, y = table(seed, *shape)
    X[:, 1:2], X[2], y[0] = 5, X[1], 3
    assert np.isfinite(scaled(kind, unit * X, y)).all()
