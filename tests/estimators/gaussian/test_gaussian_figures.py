"""Figures that were computed independently, with no shrinkage and no penalty."""

import numpy as np
import pytest

from accentsep.estimators.gaussian import GaussianClassifier

VARIANTS = ("basic", "common", "diagonal")
OPTIMA = {4: (280.308, 373.372, 319.650), 6: (132.674, 325.962, 247.742), 12: (0, 167.866, 20.180)}


def fitted(covariance, method, X, y):
    model = GaussianClassifier(covariance, method, shrinkage=0, penalty=0).fit(X, y)
    return model, -model.predict_log_proba(X)[np.arange(len(y)), y].sum()


@pytest.fixture(scope="module")
def vowels(shared):
    table = np.loadtxt(shared("vowel-context.data"), delimiter=",")
    return [(rows[:, 3:13], rows[:, 13].astype(int)) for rows in (table[:528], table[528:])]


@pytest.mark.parametrize(
    ("covariance", "loss", "errors"),
    [("basic", 72.738, 25), ("common", 207.917, 76), ("diagonal", 455.386, 119)],
)
def test_generative_fit_of_the_accents(accent, covariance, loss, errors):
    model, found = fitted(covariance, "generative", accent.X, accent.y)
    assert found == pytest.approx(loss, abs=5e-4)
    assert (model.predict(accent.X) != accent.y).sum() == errors
    automatic = GaussianClassifier(covariance, "generative").fit(accent.X, accent.y)
    np.testing.assert_allclose(automatic.covariances_, model.covariances_, atol=1e-9)


@pytest.mark.parametrize("method", ["convex", "direct"])
@pytest.mark.parametrize("size", OPTIMA)
@pytest.mark.parametrize("covariance", VARIANTS)
def test_optima_of_the_accents(accent, covariance, size, method):
    model, loss = fitted(covariance, method, accent.X[:, :size], accent.y)
    optimum = OPTIMA[size][VARIANTS.index(covariance)]
    if (covariance, size, method) == ("diagonal", 12, "direct"):
        assert optimum < loss < 34
        assert not model.converged_
    else:
        assert loss == pytest.approx(optimum, abs=6e-4)
        assert model.converged_
    assert model.loss_curve_[-1] == pytest.approx(loss, abs=1e-4)


@pytest.mark.parametrize("method", ["grow", "staged", "best-of", "coordinate"])
@pytest.mark.parametrize("covariance", VARIANTS)
def test_every_schedule_reaches_the_optimum_of_four_features(accent, covariance, method):
    _, loss = fitted(covariance, method, accent.X[:, :4], accent.y)
    assert loss == pytest.approx(OPTIMA[4][VARIANTS.index(covariance)], abs=2e-3)


@pytest.mark.parametrize(
    ("covariance", "method", "errors"),
    [
        ("basic", "generative", [6, 244]),
        ("common", "generative", [167, 257]),
        ("diagonal", "generative", [148, 249]),
        ("common", "convex", [118, 237]),
    ],
)
def test_vowel_errors(vowels, covariance, method, errors):
    model, loss = fitted(covariance, method, *vowels[0])
    assert [(model.predict(X) != y).sum() for X, y in vowels] == errors
    assert method == "generative" or loss == pytest.approx(338.499, abs=5e-4)


def test_the_default_training_generalises_better_than_its_start(accent):
    def accuracy(**options):
        model, fold = GaussianClassifier(**options), np.arange(len(accent.y)) % 10
        X, y = accent.X, accent.y
        return np.mean(
            [
                model.fit(X[fold != k], y[fold != k]).score(X[fold == k], y[fold == k])
                for k in range(10)
            ]
        )

    for covariance, gain in (("basic", 0.02), ("diagonal", 0.1)):
        start = accuracy(covariance=covariance, method="generative", shrinkage=0.3)
        assert accuracy(covariance=covariance) > start + gain
