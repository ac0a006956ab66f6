import io
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from accentsep.errors import InputError
from accentsep.separability import check_separability, solver, verdicts
from accentsep.separability.certificates import multipliers_hold, weights_hold
from accentsep.separability.files import whole_certificate
from accentsep.separability.verdicts import with_few_blocking_rows
from experiments.benchmarks.separability import highs_separable

seeds = st.integers(0, 10**6)


def random_problem(seed):
    """About half are separable; the whole-numbered ones are full of ties and touching hulls."""
    generator = np.random.default_rng(seed)
    columns, n_classes = generator.integers(1, 7), generator.integers(2, 5)
    y = generator.permutation(
        np.arange(generator.integers(n_classes + 1, 7 * columns + 4)) % n_classes
    )
    X = generator.normal(size=(len(y), columns)) + generator.normal(size=(n_classes, columns))[y]
    return X.round() if seed % 3 == 0 else X, y


def planted(seed, gap):
    """Slabs, with pairs of rows `gap` from a boundary on either side; then turned and stretched."""
    generator = np.random.default_rng(seed)
    columns, pairs = generator.integers(1, 9), generator.integers(1, 15)
    y = np.arange(150) % generator.integers(2, 5)
    X = generator.normal(size=(150, columns))
    X[:, 0] = y + generator.uniform(0.01, 0.99, 150)
    close = np.vstack([X[:pairs], X[:pairs]])
    close[:, 0] = np.repeat([1 - gap, 1 + gap], pairs)
    turn = np.linalg.qr(generator.normal(size=(columns, columns)))[0]
    X = np.vstack([X, close]) @ turn * 10.0 ** generator.integers(-9, 9, columns)
    return X, np.append(y, np.repeat([0, 1], pairs))


def proved(verdict):
    """What the certificate file shows, worked out in exact rational arithmetic."""
    file = np.load(io.BytesIO(whole_certificate(verdict)))
    assert file["format_version"] == 1
    exact = np.vectorize(Fraction, otypes=[object])
    X, y = exact(np.column_stack([file["features"], np.ones(len(file["labels"]))])), file["labels"]
    if "weights" in file:
        scores = X @ exact(file["weights"]).T
        assert all((row[c] > np.delete(row, c)).all() for row, c in zip(scores, y, strict=True))
        return True
    multipliers, own = file["multipliers"], np.eye(y.max() + 1, dtype=int)[y]
    assert multipliers.min() >= 0
    assert not (multipliers * own).any()
    assert multipliers.sum() == pytest.approx(1)
    shares = exact(multipliers).sum(axis=1)
    left = (own * shares[:, None] - exact(multipliers)).T @ X
    assert (abs(left) <= shares @ abs(X) / 10**14).all()
    return False


@settings(max_examples=120)
@given(seeds)
def test_agrees_with_highs(seed):
    X, y = random_problem(seed)
    verdict = check_separability(X, y)
    assert verdict.separable is highs_separable(X, y) is proved(verdict)


@settings(max_examples=60)
@given(seeds)
def test_survives_affine_maps_and_row_order(seed):
    X, y = random_problem(3 * seed + 1)
    generator, columns = np.random.default_rng(seed), X.shape[1]
    moved = X @ generator.normal(size=(columns, columns)) + generator.normal(size=columns) * 1e4
    moved *= 10.0 ** generator.integers(-100, 100, columns)
    order = generator.permutation(len(y))
    assert (
        check_separability(moved[order], y[order]).separable is check_separability(X, y).separable
    )


@given(seeds)
def test_constant_and_collinear_columns_change_nothing(seed):
    X, y = random_problem(3 * seed + 1)
    X += 1000
    padded = np.column_stack([X, X.sum(axis=1) / 3, np.full(len(y), 0.1), np.zeros(len(y))])
    assert check_separability(padded, y).separable is check_separability(X, y).separable


@pytest.mark.parametrize("gap", [1e-3, 1e-7, 1e-10])
@settings(max_examples=15)
@given(seeds)
def test_thin_margins_are_found(gap, seed):
    assert check_separability(*planted(seed, gap)).separable is True


@pytest.mark.parametrize(("gap", "wrong"), [(1e-13, False), (-1e-10, True), (0, True)])
@settings(max_examples=10)
@given(seeds)
def test_near_rounding_error_there_is_no_wrong_verdict(gap, wrong, seed):
    assert check_separability(*planted(seed, gap)).separable is not wrong


@pytest.mark.parametrize(
    "column", [1e15 + np.arange(4.0), np.array([1e-30, 2e-30, 3e-30, 1]), np.arange(4) * 1e-310]
)
def test_a_gap_in_the_last_digits_is_never_denied(column):
    assert check_separability(column[:, None], [0, 0, 1, 1]).separable is not False


def test_identical_rows_with_different_labels_are_named():
    X = np.array([[0.0, 1], [5, 5], [-0.0, 1], [5, 5], [9, 0]])
    verdict = check_separability(X, ["a", "b", "c", "b", "a"])
    assert proved(verdict) is verdict.separable is False
    assert verdict.identical_rows == ((0, 2),)
    assert verdict.blocking_rows.tolist() == [0, 2]


def test_more_columns_than_rows():
    X = np.random.default_rng(0).normal(size=(30, 2000))
    assert check_separability(X, np.arange(30) % 10).separable is True
    X[0] = (X[1] + X[11]) / 2
    assert check_separability(X, np.arange(30) % 10).blocking_rows.tolist() == [0, 1, 11]


@pytest.mark.parametrize("flip", [False, True])
def test_one_row_among_thousands_decides(flip):
    generator = np.random.default_rng(0)
    X = generator.normal(size=(5000, 3))
    y = (X @ generator.normal(size=(3, 4)) + [0, 1, 0, 0.5]).argmax(axis=1)
    y[1234] = (y[1234] + flip) % 4
    verdict = with_few_blocking_rows(check_separability(X, y))
    assert verdict.separable is not flip
    if flip:
        assert 1234 in verdict.blocking_rows
        assert len(verdict.blocking_rows) <= 3 * 4 + 1


def test_one_pair_can_block_a_large_problem():
    generator = np.random.default_rng(0)
    y = np.arange(600) % 12
    X = generator.normal(size=(600, 20)) + 9 * np.eye(20)[np.where(y == 7, 3, y)]
    verdict = check_separability(X, y)
    assert proved(verdict) is False
    assert set(y[verdict.blocking_rows]) == {3, 7}


def test_the_margin_is_a_distance():
    verdict = check_separability([[0.0], [1], [7], [8]], [0, 0, 1, 1])
    slope, bias = verdict.weights[1] - verdict.weights[0]
    assert verdict.margin == pytest.approx(min(-bias / slope - 1, 7 + bias / slope))


def test_the_check_rejects_false_certificates():
    X, y = np.array([[0.0], [1 - 1e-12], [1], [2]]), np.array([0, 0, 1, 1])
    assert weights_hold(X, y, np.array([[0, 0], [1, -1 + 5e-13]]))
    assert not weights_hold(X, y, np.array([[0, 0], [1.0, -1]]))
    assert not weights_hold(X, y, np.full((2, 2), np.nan))
    for multipliers in (
        [[0, 0], [0, 0.5], [0.5, 0], [0, 0]],
        [[0, -0.5], [0, 1], [0, 0], [0.5, 0]],
        [[1, 0], [0, 0], [0, 0], [0, 0]],
        np.zeros((4, 2)),
    ):
        assert not multipliers_hold(X, y, np.array(multipliers, dtype=float))


def test_a_lying_solver_gets_no_verdict(monkeypatch):
    monkeypatch.setattr(verdicts, "proposals", lambda Z, y, n: [np.ones((n - 1, Z.shape[1]))])
    assert check_separability([[0.0], [1], [2]], [0, 1, 0]).separable is None


@pytest.mark.parametrize(
    ("X", "y", "cause"),
    [
        ([[1], [2]], [0, 0], "one class"),
        ([[1], [np.nan]], [0, 1], "NaN"),
        ([[1]], [0, 1], "numbers"),
    ],
)
def test_bad_input(X, y, cause):
    with pytest.raises(InputError, match=cause):
        check_separability(X, y)


def test_too_many_unknowns_are_refused(monkeypatch):
    monkeypatch.setattr(solver, "MAX_UNKNOWNS", 5)
    with pytest.raises(InputError, match="9 unknowns and the limit is 5"):
        check_separability(np.column_stack([np.arange(40), np.arange(40) % 3]), np.arange(40) // 10)
