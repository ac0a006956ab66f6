import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.utils.estimator_checks import check_estimator

from accentsep.estimators.perceptron import MulticlassPerceptron, epoch_orders, run_epoch
from accentsep.estimators.perceptron_grid import best_cell, error_grid
from accentsep.spaces import KernelSpace


def problem(n_classes, columns, whole_numbers=False):
    generator = np.random.default_rng(n_classes)
    y = np.arange(60) % n_classes
    X = generator.normal(size=(60, columns)) + generator.normal(size=(n_classes, columns))[y] / 3
    return X.round() if whole_numbers else X, y


def test_estimator_checks():
    check_estimator(MulticlassPerceptron(), on_skip=None)


@pytest.mark.parametrize("whole_numbers", [False, True], ids=["real", "with ties"])
@pytest.mark.parametrize(("n_classes", "columns"), [(2, 3), (4, 37), (6, 12), (11, 5)])
def test_equals_plain_numpy_update_for_update(n_classes, columns, whole_numbers):
    X, y = problem(n_classes, columns, whole_numbers)
    rows = np.column_stack([np.ones(len(X)), X])
    plain, compiled = np.zeros((2, n_classes, columns + 1))
    for row in np.concatenate(list(epoch_orders(len(y), 10, 3))):
        predicted = (plain * rows[row]).sum(axis=1).argmax()
        if predicted != y[row]:
            plain[y[row]] += rows[row]
            plain[predicted] -= rows[row]
        run_epoch(compiled, rows, y, np.array([row]))
        assert_array_equal(compiled, plain)
    model = MulticlassPerceptron(random_state=3).fit(X, y)
    assert_array_equal(np.column_stack([model.intercept_, model.coef_]), plain)
    assert plain.any()


@pytest.mark.parametrize("bias", [True, False])
@pytest.mark.parametrize("workers", [1, 2, 50])
def test_each_grid_cell_is_one_fit(bias, workers):
    X, y = problem(4, 40)
    counts = np.arange(1, 41)
    curves = [lambda: (X, y), lambda: (X[:, ::2], y), lambda: (X, y[::-1])]
    errors = error_grid(curves, counts, 5, bias, 7, workers)
    for row, (Z, labels) in zip(errors, (curve() for curve in curves), strict=True):
        fits = [
            np.sum(
                MulticlassPerceptron(5, bias, 7).fit(Z[:, :k], labels).predict(Z[:, :k]) != labels
            )
            if k <= Z.shape[1]
            else np.nan
            for k in counts
        ]
        assert_array_equal(row, fits)


def test_the_first_error_free_cell_has_the_fewest_components():
    assert best_cell(np.array([[3, 2, 0], [np.nan, 0, 0], [1, 0, 1]])) == (1, 1)
    assert best_cell(np.array([[np.nan, 2], [3, 2]])) == (0, 1)


def test_every_kernel_component_leaves_no_errors(accent):
    Z = KernelSpace(0.1, projection="eigenvalue").fit_transform(accent.X)
    for seed in range(200):
        model = MulticlassPerceptron(bias=False, random_state=seed).fit(Z, accent.y)
        assert_array_equal(model.predict(Z), accent.y)
