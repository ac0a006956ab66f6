import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import pdist
from sklearn.decomposition import PCA, KernelPCA
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from accentsep.errors import InputError
from accentsep.runtime import memory
from accentsep.spaces import (
    EXACT_ROWS,
    KernelSpace,
    LinearSpace,
    Scaler,
    kernel,
    landmarks_for,
    median_gamma,
    space_steps,
)
from accentsep.spaces.gammas import variance_gammas, variance_limits


class AnyScaler(Scaler):
    """scikit-learn's checks set `with_mean` on every class that is named Scaler."""


SPACES = [AnyScaler(), AnyScaler("whiten"), LinearSpace(), KernelSpace(), KernelSpace(landmarks=10)]


def cloud(rows, columns=5, seed=0):
    return np.random.default_rng(seed).normal(size=(rows, columns)) * np.arange(1, columns + 1)


@pytest.mark.parametrize("space", SPACES, ids=repr)
def test_estimator_checks(space):
    check_estimator(space, on_skip=None)


@pytest.mark.parametrize("space", SPACES, ids=repr)
def test_stored_arrays_transform_alike(space):
    arrays = space.fit(cloud(40)).to_arrays()
    assert all(array.dtype == float for array in arrays.values())
    new = cloud(7, seed=1)
    assert_array_equal(type(space).from_arrays(arrays).transform(new), space.transform(new))


@pytest.mark.parametrize("space", SPACES, ids=repr)
def test_identical_rows_map_to_zero(space):
    assert_allclose(space.fit_transform(np.full((30, 3), 0.1)), 0, atol=1e-12)


def test_published_variance_and_variance_rule(accent):
    shares = LinearSpace().fit(accent.X).explained_variance_ratio_
    assert shares[:2].sum() == pytest.approx(0.6816284673318, abs=1e-12)
    assert variance_limits(accent.X) == pytest.approx((0.019204997238, 0.08193924109968), abs=1e-13)
    assert variance_gammas(accent.X) == pytest.approx(0.019204997238 + 0.01 * np.arange(7))


@pytest.mark.parametrize(("variance", "cause"), [(0.04, "undefined"), (0.0501, "limit is 200")])
def test_the_variance_rule_refuses(variance, cause):
    with pytest.raises(InputError, match=cause):
        variance_gammas(np.array([[1.0, 1], [-1, -1]]) * [3, np.sqrt(variance)])


def test_median_gamma_ignores_duplicates():
    X = cloud(20)
    assert median_gamma(X.repeat(30, axis=0)) == pytest.approx(1 / np.median(pdist(X) ** 2))


def test_pca_and_standard_scaling_equal_scikit_learn():
    X, new = cloud(60), cloud(9, seed=1)
    assert_allclose(LinearSpace(3).fit(X).transform(new), PCA(3).fit(X).transform(new), atol=1e-10)
    assert_allclose(Scaler().fit(X).transform(new), StandardScaler().fit(X).transform(new))


def test_whitening_keeps_every_real_direction_and_no_other():
    X = cloud(50, 3) + 1e5
    X = np.column_stack([X, X[:, 0] / 3 + X[:, 1], np.full(50, 0.1)]) * [1e-150, 1, 1e150, 1, 1]
    assert_allclose(np.cov(Scaler("whiten").fit_transform(X).T, bias=True), np.eye(3), atol=1e-9)


def test_components_stop_at_the_rank():
    X = cloud(12, 2).repeat(2, axis=0)
    assert LinearSpace(9).fit_transform(np.hstack([X, X / 3 + 1e4])).shape == (24, 2)
    for gamma in (0.3, 1e3, 1e9):
        assert KernelSpace(gamma, 99).fit_transform(X).shape == (24, 11)


@pytest.mark.parametrize("count", [1, 10, 100])
@pytest.mark.parametrize("gamma", [0.001, 0.05])
def test_kernel_pca_equals_scikit_learn_on_new_rows_too(gamma, count):
    X, new = cloud(150, 8), cloud(1000, 8, seed=1)
    ours, theirs = KernelSpace(gamma, count), KernelPCA(count, kernel="rbf", gamma=gamma)
    assert_allclose(ours.fit_transform(X), theirs.fit_transform(X), atol=1e-8)
    assert_allclose(ours.transform(new), theirs.transform(new), atol=1e-8)


@pytest.mark.parametrize("kind", [LinearSpace, KernelSpace])
@pytest.mark.parametrize(
    ("projection", "power"), [("unit", 0), ("standard", 0.5), ("eigenvalue", 1)]
)
def test_projection_sets_the_lengths(kind, projection, power):
    space = kind(n_components=4, projection=projection)
    Z = space.fit_transform(cloud(30))
    assert_allclose(np.linalg.norm(Z, axis=0), space.eigenvalues_**power)
    assert_allclose(space.transform(cloud(30)), Z, atol=1e-10)


def test_a_tiny_gamma_gives_the_principal_components():
    X = cloud(40)
    ours = KernelSpace(1e-14, 5, "unit").fit_transform(X)
    assert_allclose(np.abs(ours), np.abs(LinearSpace(5, "unit").fit_transform(X)), atol=1e-9)


def test_far_clusters_keep_their_inner_distances():
    X = cloud(30)
    near, far = (np.vstack([X, X[:20] + gap]) for gap in (1e2, 1e7))
    assert_allclose(*(KernelSpace(0.05).fit(rows).eigenvalues_ for rows in (near, far)), atol=1e-8)


FAR_CLUMPS = np.repeat(1e3 * np.arange(1, 21), 5)[:, None] * np.ones(5)


@pytest.mark.parametrize(
    ("X", "gamma"),
    [
        (cloud(900), 0.02),
        (cloud(900), 3.0),
        (cloud(900, 1), 1e-6),
        (np.repeat(100.0 * np.arange(450), 2)[:, None], 1.0),
        (np.vstack([cloud(740), FAR_CLUMPS]), 0.6),
    ],
    ids=["dense", "sparse", "low rank", "one repeated eigenvalue", "copies that Lanczos misses"],
)
def test_few_components_of_many_rows_are_exact(monkeypatch, X, gamma):
    answers, lanczos = [], kernel.lanczos_eigenpairs
    monkeypatch.setattr(
        kernel, "lanczos_eigenpairs", lambda *given: answers.append(lanczos(*given)) or answers[-1]
    )
    space = KernelSpace(gamma, 25, "unit")
    vectors = space.fit_transform(X)
    assert answers[0] is not None or gamma not in (0.02, 3.0)
    centring = np.eye(len(X)) - 1 / len(X)
    K = centring @ np.expm1(-gamma * ((X[:, None] - X) ** 2).sum(axis=2)) @ centring
    values = np.linalg.eigvalsh(K)[::-1][: vectors.shape[1]]
    assert_allclose(space.eigenvalues_, values, atol=1e-12 * values[0])
    assert_allclose(K @ vectors, vectors * values, atol=1e-12 * values[0])


def test_landmarks_approximate_the_exact_components():
    X, new = cloud(600, 3), cloud(50, 3, seed=1) / 2
    exact, approximate = KernelSpace(0.02, 5).fit(X), KernelSpace(0.02, 5, landmarks=150).fit(X)
    assert approximate.to_arrays()["rows"].shape == (150, 3)
    assert_allclose(approximate.eigenvalues_, exact.eigenvalues_, rtol=1e-4)
    assert_allclose(np.abs(approximate.transform(new)), np.abs(exact.transform(new)), atol=1e-4)
    assert landmarks_for(EXACT_ROWS) is None
    assert landmarks_for(EXACT_ROWS + 1) < EXACT_ROWS


def test_an_exact_fit_that_cannot_fit_is_refused(monkeypatch):
    monkeypatch.setattr(memory, "available_memory", lambda: 10**9)
    with pytest.raises(InputError, match=r"20,000 rows needs about 16.00 GB.*landmarks"):
        KernelSpace().fit(cloud(20_000))


def test_steps_that_do_nothing_are_left_out():
    assert space_steps() == {}
    steps = space_steps("kpca", "whiten", gamma=0.5, landmarks=9)
    assert (steps["scale"].kind, steps["space"].gamma, steps["space"].landmarks) == (
        "whiten",
        0.5,
        9,
    )


def test_spaces_import_neither_numba_nor_matplotlib():
    code = "import sys, accentsep.separability; print({'numba', 'matplotlib'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
