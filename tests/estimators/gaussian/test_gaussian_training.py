"""The loss, its gradient and the methods, on synthesised classes."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import approx_fprime
from scipy.special import log_softmax
from scipy.stats import multivariate_normal
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import PolynomialFeatures

from accentsep.errors import InputError
from accentsep.estimators.gaussian import GaussianClassifier, density, variants
from accentsep.estimators.gaussian.convex import Softmax
from accentsep.estimators.gaussian.generative import Moments
from accentsep.estimators.gaussian.objective import Objective

VARIANTS = ("basic", "common", "diagonal")
TRAINED = ("direct", "grow", "staged", "best-of", "coordinate", "convex")
problems = given(st.integers(0, 10_000), st.sampled_from(VARIANTS))


def classes(seed=0, rows=150, d=3, n_classes=3, apart=0.7):
    """Overlapping, correlated and not Gaussian."""
    random = np.random.default_rng(seed)
    y = np.append(np.arange(rows - rows // 6) % n_classes, np.zeros(rows // 6, dtype=int))
    mixing = np.eye(d) + 0.5 * random.normal(size=(n_classes, d, d)) / d**0.5
    noise = np.einsum("nd,nde->ne", random.laplace(size=(rows, d)), mixing[y])
    return noise + apart * random.normal(size=(n_classes, d))[y], y


def plain(covariance, method, X, y, **options):
    return GaussianClassifier(covariance, method, 0, 0, **options).fit(X, y)


def loss(model, X, y):
    return -model.predict_log_proba(X)[np.arange(len(y)), y].sum()


def bayes(model, X):
    parts = zip(model.log_priors, model.means, model.covariances, strict=True)
    return log_softmax([p + multivariate_normal(m, S).logpdf(X) for p, m, S in parts], axis=0)


def divergence(start, model):
    precisions, gaps = np.linalg.inv(model.covariances), model.means - start.means
    ratios = precisions @ start.covariances
    squares = np.einsum("ci,cij,cj->", gaps, precisions, gaps) + np.einsum("cii->", ratios)
    return 0.5 * (squares - gaps.size - np.linalg.slogdet(ratios)[1].sum())


@pytest.mark.parametrize("penalty", [0, 3])
@pytest.mark.parametrize("variant", [*VARIANTS, "basic in blocks"])
def test_the_objective_is_the_loss_plus_the_divergence(variant, penalty, monkeypatch):
    if variant == "basic in blocks":
        monkeypatch.setattr(variants, "MAX_EXPANDED", 0)
        monkeypatch.setattr(density, "BLOCK_ENTRIES", 0)
    X, y = classes(rows=700)
    objective = Objective(X, y, Moments(X, y, "abc", variant.split()[0], 0.2), penalty)
    free = objective.free
    parameters = 0.3 * free * np.random.default_rng(1).normal(size=len(free))
    point, model = objective(parameters), objective.model(parameters)

    expected = -bayes(model, X)[y, np.arange(len(y))].sum()
    assert point.loss == pytest.approx(expected)
    assert point.value == pytest.approx(expected + penalty * divergence(objective.start, model))
    numeric = approx_fprime(parameters, lambda p: objective(p).value, 1e-7)
    np.testing.assert_allclose(point.gradient[free], numeric[free], atol=2e-3, rtol=1e-4)
    np.testing.assert_allclose(objective.parameters(model), parameters, atol=1e-12)


@pytest.mark.parametrize("covariance", VARIANTS)
def test_the_convex_form_has_the_gradient_and_the_posteriors_of_its_gaussians(covariance):
    X, y = classes()
    softmax = Softmax(X, y, Moments(X, y, "abc", covariance, 0), 2.0)
    x = np.random.default_rng(1).normal(size=softmax.origin.size)
    numeric = approx_fprime(x, lambda x: softmax(x).value, 1e-7)
    np.testing.assert_allclose(softmax(x).gradient, numeric, atol=2e-3, rtol=1e-4)

    coefficients = softmax.origin + x.reshape(softmax.origin.shape)
    model = softmax.model(coefficients)
    assert np.exp(model.log_priors).sum() == pytest.approx(1)
    expected = log_softmax(coefficients @ softmax.terms, axis=0)
    np.testing.assert_allclose(bayes(model, X), expected, atol=1e-8)


@pytest.mark.parametrize(("d", "n_classes", "rows"), [(3, 3, 200), (6, 6, 900), (20, 2, 2500)])
def test_convex_matches_logistic_regression_on_quadratic_terms(d, n_classes, rows):
    X, y = classes(2, rows, d, n_classes, apart=0.2)
    y[::5] = y[::-5].copy()
    terms = PolynomialFeatures(include_bias=False).fit_transform(X)
    peer = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-9).fit(terms, y)
    expected = -np.log(peer.predict_proba(terms)[np.arange(len(y)), y]).sum()
    assert loss(plain("basic", "convex", X, y), X, y) == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize(("rows", "d", "apart"), [(150, 50, 0.1), (100, 90, 0.1)])
def test_training_in_many_dimensions_reaches_the_minimum_that_it_reports(rows, d, apart):
    X, y = classes(3, rows, d, apart=apart)
    model = GaussianClassifier("basic", "direct", 0.97, 5, tol=1e-8).fit(X, y)
    start, trained = Moments(X, y, "abc", "basic", 0.97).gaussians(), model.gaussians_
    reached = -bayes(trained, X)[y, np.arange(rows)].sum() + 5 * divergence(start, trained)
    assert reached == pytest.approx(model.minima_[0], abs=1e-6)
    assert model.loss_curve_[-1] < 0.9 * model.loss_curve_[0]


@settings(max_examples=12)
@problems
def test_growing_never_raises_the_loss(seed, covariance):
    X, y = classes(seed)
    for method in ("grow", "staged", "best-of"):
        models = [plain(covariance, method, X[:, :d], y, max_iter=15) for d in (1, 2, 3)]
        losses = [loss(model, X[:, :d], y) for d, model in enumerate(models, 1)]
        assert (np.diff(losses) <= 1e-8).all()
        assert method == "best-of" or (np.diff(models[-1].loss_curve_) <= 1e-8).all()


@settings(max_examples=12)
@problems
def test_best_of_matches_direct_at_least_and_nothing_beats_convex(seed, covariance):
    X, y = classes(seed)
    losses = {m: loss(plain(covariance, m, X, y, max_iter=80), X, y) for m in TRAINED}
    assert losses["best-of"] <= losses["direct"] + 1e-8
    assert losses["direct"] < loss(plain(covariance, "generative", X, y), X, y)
    assert losses["convex"] <= min(losses.values()) + 1e-6


@given(st.sampled_from(VARIANTS), st.floats(-100, 100), st.floats(0.1, 100))
def test_a_class_equal_dimension_leaves_the_posteriors_unchanged(covariance, mean, variance):
    X, y = classes(d=4)
    model = plain(covariance, "generative", X[:, :3], y).gaussians_
    after = density.log_softmax(model.extended(mean, variance).scores(X))
    np.testing.assert_allclose(after, density.log_softmax(model.scores(X[:, :3])), atol=1e-8)


@pytest.mark.parametrize("method", ["direct", "coordinate", "convex"])
@pytest.mark.parametrize("start", ["means", "covariances"])
def test_restarts_are_seeded_and_meet_at_a_penalised_minimum(method, start):
    X, y = classes()
    model = GaussianClassifier(method=method, restarts=2, random_start=start, tol=1e-8)
    minima = model.fit(X, y).minima_
    assert len(minima) == 3
    assert np.ptp(minima) < 1e-3
    assert model.fit(X, y).minima_ == minima


def test_a_lower_restart_is_kept():
    X, y = classes(5, apart=2)
    X[0] = 40
    model = plain("diagonal", "direct", X, y, max_iter=1, restarts=20)
    assert min(model.minima_) < model.minima_[0] < max(model.minima_)
    assert loss(model, X, y) == pytest.approx(min(model.minima_))


def test_the_iteration_limit_is_reported():
    model = plain("basic", "direct", *classes(), max_iter=3)
    assert (model.converged_, model.n_iter_, len(model.loss_curve_)) == (False, 3, 4)


def test_convex_refuses_a_size_that_direct_takes():
    X, y = classes(d=100)
    with pytest.raises(InputError, match="`method='direct'`"):
        GaussianClassifier(method="convex").fit(X, y)
    assert GaussianClassifier(method="direct").fit(X, y).score(X, y) > 0.95
