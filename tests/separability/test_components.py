import numpy as np
import pytest

from accentsep.data import load
from accentsep.separability import SpaceSpec, check_separability, fewest_components
from accentsep.separability.controls import shuffles
from accentsep.spaces import KernelSpace
from accentsep.spaces.gammas import variance_gammas

TABLES = {
    "sonar.csv": ({"label": "61"}, 52),
    "wdbc.data": ({"label": "2", "drop": "1"}, 30),
    "parkinsons.data": ({"label": "status"}, None),
    "vowel-context.data": ({"label": "14", "group": "2", "drop": ["1", "3"]}, None),
    "gtzan_data.csv": ({"label": "label"}, None),
    "winequality-red.csv": ({"label": "quality"}, None),
    "pendigits.tes": ({"label": "17"}, None),
    "pendigits.tra": ({"label": "17"}, None),
    "letter-recognition.data": ({"label": "1"}, None),
}


def kernel_fewest(data, gamma):
    return SpaceSpec("kpca", "none", gamma, 100).components(data.X).fewest(data.y, 100)


@pytest.mark.parametrize("guess", [None, 1, 20, 99])
@pytest.mark.parametrize("needed", [1, 2, 16, 17, 40, None])
def test_bisection_finds_the_column_that_decides(needed, guess):
    Z, y = np.random.default_rng(0).normal(size=(200, 40)), np.arange(200) % 2
    if needed:
        Z[:, needed - 1] += 20 * y
    fewest = fewest_components(Z, y, guess)
    assert (fewest.count, fewest.proved) == (needed, True)
    assert fewest.verdict.separable is bool(needed)
    if needed:
        assert (fewest.below.separable, fewest.below.features.shape[1]) == (False, needed - 1)


@pytest.mark.parametrize("name", TABLES)
def test_public_tables(shared, name):
    options, principal_components = TABLES[name]
    data = load(shared(name), **options)
    assert check_separability(data.X, data.y).separable is bool(principal_components)
    if principal_components:
        fewest = SpaceSpec("pca").components(data.X).fewest(data.y, 100)
        assert (fewest.count, fewest.proved) == (principal_components, True)


def test_fewest_kernel_components_of_the_accents(accent):
    gammas = [*variance_gammas(accent.X), 0.001, 0.01, 0.04, 0.1, 1e-5, 1e-6]
    found = [kernel_fewest(accent, gamma) for gamma in gammas]
    assert [fewest.count for fewest in found] == [
        31,
        29,
        28,
        29,
        31,
        32,
        31,
        24,
        30,
        28,
        32,
        24,
        24,
    ]
    assert all(fewest.proved for fewest in found)


def test_no_gamma_needs_under_24(accent):
    for gamma in np.geomspace(1e-4, 0.1, 16):
        Z = KernelSpace(gamma, 23).fit_transform(accent.X)
        assert check_separability(Z, accent.y).separable is False


def test_shuffled_accents(accent):
    """Draws differ: over rows they have run from 82 to 100, over speakers from 26 to 44."""
    space = SpaceSpec("kpca", gamma=0.0392).components(accent.X)
    by_rows = [space.fewest(y, 150, 92).count for y in shuffles(accent.y, np.arange(329), 3, 0)]
    by_speakers = [space.fewest(y, 150).count for y in shuffles(accent.y, accent.groups, 10, 0)]
    assert np.mean(by_rows) == pytest.approx(96, abs=10)
    assert 22 <= min(by_speakers) <= 30 <= max(by_speakers) <= 50


def test_shuffles_keep_units_whole():
    y, units = np.repeat([0, 0, 1, 2, 2], 3), np.repeat([7, 3, 9, 1, 4], 3)
    drawn = shuffles(y, units, 20, 0)
    assert all((labels[::3] == labels.reshape(5, 3).T).all() for labels in drawn)
    assert all(sorted(labels) == sorted(y) for labels in drawn)
    assert len({tuple(labels) for labels in drawn}) > 5
    assert shuffles(y, np.arange(15) % 2, 3, 0) == []


def test_components_that_share_an_eigenvalue_prove_nothing():
    X, y = np.arange(30.0)[:, None], np.arange(30) // 15
    fewest = SpaceSpec("kpca", gamma=1e3).components(X).fewest(y, 99)
    assert (fewest.count, fewest.more_than, fewest.proved) == (29, 0, False)


def test_rounding_noise_is_no_component():
    X = np.random.default_rng(0).normal(size=(5, 1)) + 1e6
    X, y = np.hstack([X, X / 3, X / 7, X / 11]), np.argsort(np.argsort(X[:, 0])) % 2
    assert SpaceSpec("pca").components(X).fewest(y, 9).verdict.separable is False
