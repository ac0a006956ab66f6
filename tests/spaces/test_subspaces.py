"""Distances from each class's kernel components, against scikit-learn's kernel PCA."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.decomposition import KernelPCA
from sklearn.gaussian_process.kernels import RBF, Matern

from accentsep.spaces.subspaces import ClassSubspaces
from tests.spaces.test_discriminant import table

GAMMA = 0.2
KERNELS = {"rbf": RBF(1 / np.sqrt(2 * GAMMA)), "laplace": Matern(1 / np.sqrt(GAMMA), nu=0.5)}


def log_distances(kernel, own, new, penalty):
    """From the class's mean, less what its components explain with a ridge."""
    pca = KernelPCA(kernel="precomputed").fit(kernel(own))
    from_mean = 1 - 2 * kernel(new, own).mean(axis=1) + kernel(own).mean()
    shares = pca.eigenvalues_ / (pca.eigenvalues_ + penalty)
    explained = pca.transform(kernel(new, own)) ** 2 @ shares
    return np.log(from_mean - explained + penalty / len(own) + penalty / 10)


@pytest.mark.parametrize("name", KERNELS)
def test_distances_are_the_residuals_of_kernel_pca_and_training_rows_are_left_out(name):
    (X, y), new, kernel = table(0), table(1)[0], KERNELS[name]
    ours, penalty = ClassSubspaces(GAMMA, 0.3, name), 0.3 * (1 - kernel(X).mean())
    others = ~np.eye(len(X), dtype=bool)
    left_out = [
        [log_distances(kernel, X[rest & (y == c)], row[None], penalty)[0] for c in range(3)]
        for row, rest in zip(X, others, strict=True)
    ]
    assert ours.fit_transform(X, y) == pytest.approx(np.array(left_out))
    expected = np.column_stack([log_distances(kernel, X[y == c], new, penalty) for c in range(3)])
    assert ours.transform(new) == pytest.approx(expected)
    assert ClassSubspaces.from_arrays(ours.to_arrays()).transform(new) == pytest.approx(expected)


def test_a_large_class_is_cut_into_patches_and_the_nearest_counts():
    (X, y), new = table(0, rows=1500), table(0, rows=60)[0] + 0.1
    ours = ClassSubspaces(GAMMA, 0.1).fit(X, y)
    patches = np.split(ours.rows_ + ours.mean_, ours.sizes_.cumsum()[:-1])
    assert (list(ours.sizes_), list(ours.owners_)) == ([250] * 6, [0, 0, 1, 1, 2, 2])
    each = np.array([log_distances(KERNELS["rbf"], own, new, ours.penalty_) for own in patches])
    assert ours.transform(new) == pytest.approx(np.minimum(each[::2], each[1::2]).T, abs=0.01)


@given(
    st.integers(0, 999),
    st.sampled_from([1e-30, 1e-3, 1.0, 1e60]),
    st.sampled_from(list(KERNELS)),
    st.sampled_from([None, 12]),
)
def test_copies_lone_rows_far_rows_and_extreme_gammas_give_finite_distances(
    seed, gamma, kernel, rows
):
    X, y = table(seed, rows=150)
    X[:, 0], X[50:], y[0] = 5, X[:100] * (seed % 2), 3
    space = ClassSubspaces(gamma, 0.003, kernel, rows)
    found = [space.fit_transform(X, y), space.transform(X), space.transform(X + 1e200)]
    assert np.isfinite(found).all()
    assert found[0].shape == (150, 4)
