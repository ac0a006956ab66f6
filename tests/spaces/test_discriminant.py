"""Ridge discriminant coordinates, against scikit-learn's ridge regression."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.gaussian_process.kernels import Matern
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from sklearn.preprocessing import KernelCenterer

from accentsep.spaces import KernelSpace, LinearSpace, scaled
from accentsep.spaces.discriminant import KernelDiscriminant, LinearDiscriminant


def table(seed, rows=30, features=4):
    random, y = np.random.default_rng(seed), np.arange(rows) % 3
    return random.normal(size=(rows, features)) + random.normal(size=(3, features))[y], y


def assert_same_span(found, expected):
    assert found.shape[1] == 2
    assert expected @ np.linalg.lstsq(expected, found)[0] == pytest.approx(found, abs=1e-7)


@pytest.mark.parametrize(
    ("ours", "space"),
    [
        (LinearDiscriminant(None, 0.3), LinearSpace()),
        (KernelDiscriminant(0.2, 9, 0.3), KernelSpace(0.2, 9)),
        (KernelDiscriminant(0.2, None, 0.3), KernelSpace(0.2)),
    ],
    ids=["pca", "some kernel components", "all kernel components"],
)
def test_coordinates_are_ridge_regression_and_training_rows_are_left_out(ours, space):
    (X, y), new = table(0), table(1)[0]
    components, targets = space.fit_transform(X), np.eye(3)[y] - 1 / 3
    eigenvalues = space.eigenvalues_
    mean = eigenvalues.sum() / len(X) if len(eigenvalues) == len(X) - 1 else eigenvalues.mean()
    peer = Ridge(0.3 * mean, fit_intercept=False)
    left_out = cross_val_predict(peer, components, targets, cv=LeaveOneOut())
    predicted = peer.fit(components, targets).predict(space.transform(new))
    found = np.vstack([ours.fit_transform(X, y), ours.transform(new)])
    assert_same_span(found, np.vstack([left_out, predicted]))


def test_a_tall_table_is_solved_without_its_components_to_the_same_coordinates():
    (X, y), new = table(0, rows=200, features=110), table(1, features=110)[0]
    solved, decomposed = LinearDiscriminant(None, 0.3), LinearDiscriminant(110, 0.3)
    assert solved.fit_transform(X, y) == pytest.approx(decomposed.fit_transform(X, y))
    assert solved.transform(new) == pytest.approx(decomposed.transform(new))
    assert not hasattr(solved, "eigenvalues_")


@pytest.mark.parametrize("kernel", ["rbf", "laplace"])
def test_a_row_far_from_all_others_gets_the_same_finite_coordinates(kernel):
    X, y = table(0, rows=300)
    space = KernelDiscriminant(0.05, None, 0.1, kernel=kernel).fit(X, y)
    near, *far = (space.transform(np.full((1, 4), value)) for value in (1e4, 1e20, 1e60, 1e200))
    assert np.vstack(far) == pytest.approx(np.tile(near, (3, 1)), abs=1e-4)


def test_a_sample_keeps_a_rare_class_and_the_other_rows_get_their_plain_outputs():
    X, y = table(0, rows=300)
    y[:2] = 3
    space = KernelDiscriminant(0.05, None, 1.0, most_rows=60)
    is_plain = np.isclose(space.fit_transform(X, y), space.transform(X)).all(axis=1)
    assert 55 <= len(space.rows_) == np.sum(~is_plain) <= 65
    assert not is_plain[:2].any()


@given(
    st.integers(0, 999),
    st.sampled_from([1e-30, 1e-3, 0.02, 1.0, 1e9, 1e60]),
    st.sampled_from(["rbf", "laplace"]),
    st.sampled_from([None, 12, 120]),
)
def test_copies_constants_and_extreme_gammas_give_finite_coordinates(seed, gamma, kernel, rows):
    X, y = table(seed, rows=150)
    X[:, 0], X[50:] = 5, X[:100] * (seed % 2)
    space = KernelDiscriminant(gamma, None, 0.003, kernel=kernel, most_rows=rows)
    assert np.isfinite([space.fit_transform(X, y), space.transform(X)]).all()


@pytest.mark.parametrize("features", [4, 60])
def test_within_class_whitening_evens_out_the_spread_inside_classes(features):
    X, y = table(0, rows=45, features=features)
    X[:, 1] = X[:, 0] + 0.3 * X[:, 1]

    def spreads(Z):
        return np.linalg.svd(Z - np.array([Z[y == c].mean(axis=0) for c in range(3)])[y])[1]

    before, after = spreads(scaled("standard", X)), spreads(scaled("within", X, y))
    assert after[0] < np.sqrt(len(X))
    assert after[0] / after[3] < 1 + (before[0] / before[3] - 1) / 3


def test_the_logarithm_takes_positive_columns_only():
    X = np.column_stack([np.geomspace(1, 1e6, 7), np.arange(7.0)])
    assert scaled("log", X) == pytest.approx(scaled("standard", np.c_[np.log(X[:, 0]), X[:, 1]]))


@pytest.mark.parametrize("kernel", ["rbf", "laplace"])
@pytest.mark.parametrize("count", [None, 32])
def test_single_precision_agrees_with_double(monkeypatch, count, kernel):
    (X, y), new = table(0, rows=300), table(1)[0]
    single = KernelDiscriminant(0.2, count, 0.03, kernel=kernel).fit(X, y)
    monkeypatch.setattr("accentsep.spaces.ridge.DOUBLE_ROWS", 1000)
    double = KernelDiscriminant(0.2, count, 0.03, kernel=kernel).fit(X, y)
    assert not np.array_equal(single.weights_, double.weights_)
    assert single.transform(new) == pytest.approx(double.transform(new), abs=1e-3)


def test_a_ridge_that_single_precision_would_lose_is_solved_in_double():
    X, y = table(0, rows=300)
    assert KernelDiscriminant(0.2, None, 0.03).fit(X, y).weights_.dtype == np.float32
    assert KernelDiscriminant(1e-9, None, 0.03).fit(X, y).weights_.dtype == np.float64
    assert KernelDiscriminant(1e-80, None, 0.03).fit(X * 1e40, y).weights_.dtype == np.float64


@pytest.mark.parametrize("kernel", ["rbf", "laplace"])
def test_conjugate_gradients_agree_with_the_factorisation(kernel, monkeypatch):
    (X, y), new = table(0, rows=1500), table(0, rows=60)[0] + 0.1
    X[1200:], y[1200:] = X[0], y[0]
    direct, iterated = (KernelDiscriminant(0.2, None, 0.1, kernel=kernel) for _ in range(2))
    held_out = direct.fit_transform(X, y)
    monkeypatch.setattr("accentsep.spaces.ridge.DIRECT_ROWS", 100)
    assert np.std(iterated.fit_transform(X, y) - held_out) < 0.1 * held_out.std()
    assert not np.array_equal(iterated.weights_, direct.weights_)
    assert iterated.transform(new) == pytest.approx(direct.transform(new), abs=0.05)


def test_the_laplace_kernel_is_scikit_learns_matern_kernel_and_is_stored():
    (X, y), new = table(0), table(1)[0]
    kernel, centre = Matern(1 / np.sqrt(0.2), nu=0.5), KernelCenterer()
    matrix = centre.fit_transform(kernel(X))
    peer = KernelRidge(0.3 * matrix.diagonal().mean(), kernel="precomputed")
    expected = peer.fit(matrix, np.eye(3)[y] - 1 / 3).predict(centre.transform(kernel(new, X)))
    ours = KernelDiscriminant(0.2, None, 0.3, kernel="laplace").fit(X, y)
    assert_same_span(KernelSpace.from_arrays(ours.to_arrays()).transform(new), expected)
