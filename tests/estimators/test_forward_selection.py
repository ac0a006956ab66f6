import tracemalloc
from itertools import combinations

import numpy as np
import pytest
from scipy.special import log_softmax
from sklearn.impute import SimpleImputer
from sklearn.utils.estimator_checks import check_estimator

from accentsep.data import load
from accentsep.errors import InputError
from accentsep.estimators.gaussian import GaussianClassifier
from accentsep.estimators.gaussian.generative import Moments
from accentsep.estimators.selection import ForwardSelector, parallel
from accentsep.estimators.selection.analysis import RankingAnalysis
from accentsep.estimators.selection.exhaustive import best_subsets
from accentsep.estimators.selection.subsets import empty_subset
from accentsep.validation.scores import held_out_log_proba, row_losses
from accentsep.validation.splits import array_folds

VARIANTS = ("basic", "common", "diagonal")
RANDOM = np.random.default_rng(0)
GROUPS = np.arange(180) // 12
Y = np.minimum(GROUPS % 3 + 3 * (GROUPS == 14), 3)  # the last class has one group
X = RANDOM.normal(size=(180, 5)) @ RANDOM.normal(size=(5, 5)) + RANDOM.normal(size=(4, 5))[Y]


def refitted_loss(classifier, columns, folds=None):
    rows = X[:, list(columns)]
    if folds is None:
        return -classifier.fit(rows, Y).predict_log_proba(rows)[np.arange(len(Y)), Y].sum()
    return sum(
        row_losses(Y[b], held_out_log_proba(classifier.fit(rows[a], Y[a]), rows[b], 4)).sum()
        for a, b in folds
    )


@pytest.mark.parametrize(
    ("method", "covariance", "order", "losses"),
    [
        ("generative", "basic", "10 1 12 4 8 6 2 7 3 11 9 5", [421.71, 329.06, 287.99]),
        ("generative", "common", "10 1 7 2 12 8 5 6 9 4 11 3", [434.33, 368.47, 346.88]),
        ("generative", "diagonal", "10 1 8 2 7 12 3 4 6 11 5 9", [421.71]),
        ("convex", "common", "10 1 7 2 12 8 5 4 6 9 3 11", [417.42, 341.41, 312.82]),
        ("convex", "basic", "10 1 11 5 4 9", [397.54, 299.65, 248.70]),
    ],
)
def test_rankings_of_the_accent_features(accent, method, covariance, order, losses):
    classifier, order = GaussianClassifier(covariance, method, 0, 0), order.split()
    selector = ForwardSelector(classifier, "train", len(order)).fit(accent.X, accent.y)
    assert [str(column + 1) for column in selector.ranking_] == order
    assert selector.train_loss_[: len(losses)] == pytest.approx(losses, abs=6e-3)
    if covariance == "diagonal":
        assert selector.train_loss_.argmin() + 1 == 7
        assert selector.train_loss_[[6, 11]] == pytest.approx([300.04, 455.39], abs=6e-3)


@pytest.mark.parametrize("criterion", ["train", "cv"])
@pytest.mark.parametrize("method", ["generative", "direct", "convex"])
@pytest.mark.parametrize("covariance", VARIANTS)
def test_the_ranking_is_that_of_refitting_every_candidate(covariance, method, criterion):
    classifier = GaussianClassifier(covariance, method, 0.2, tol=1e-8)
    size = 5 if method == "generative" else 2
    selector = ForwardSelector(classifier, criterion, size, folds=3).fit(X, Y, GROUPS)
    folds = array_folds(X, Y, GROUPS, 3, 0) if criterion == "cv" else None
    chosen = []
    for step in range(size):
        left = [j for j in range(5) if j not in chosen]
        loss, best = min((refitted_loss(classifier, [*chosen, j], folds), j) for j in left)
        chosen.append(best)
        assert selector.loss_[step] == pytest.approx(loss, rel=1e-4)
    assert selector.ranking_.tolist() == chosen
    assert selector.train_loss_[-1] == pytest.approx(refitted_loss(classifier, chosen), rel=1e-4)
    assert selector.train_errors_[-1] == (classifier.predict(X[:, chosen]) != Y).sum()
    np.testing.assert_array_equal(selector.transform(X), X[:, sorted(chosen)])


@pytest.mark.parametrize("method", ["grow", "staged", "best-of", "coordinate"])
def test_candidates_grow_from_the_previous_model(method):
    classifier = GaussianClassifier("diagonal", method, 0, 0, max_iter=4)
    selector = ForwardSelector(classifier, "train").fit(X, Y)
    assert (np.diff(selector.train_loss_) < 0).all()
    if method != "coordinate":
        assert selector.train_loss_[-1] == pytest.approx(
            refitted_loss(classifier, selector.ranking_)
        )


@pytest.mark.parametrize("criterion", ["train", "cv"])
def test_missing_values_are_filled_from_each_folds_training_rows(criterion):
    gappy = np.where(np.random.default_rng(2).random(X.shape) < 0.3, np.nan, X)
    data = load((gappy, Y, GROUPS), missing="impute")
    classifier = GaussianClassifier("basic", "generative", 0.2)
    analysis = RankingAnalysis(data, classifier, criterion, None, 3, 1, 0).run()
    expected = 0
    for a, b in analysis.folds:
        rows = SimpleImputer(strategy="median").fit(gappy[a]).transform(gappy)
        log_proba = held_out_log_proba(classifier.fit(rows[a], Y[a]), rows[b], 4)
        expected += row_losses(Y[b], log_proba).sum()
    assert analysis.main.held_out.losses[-1] == pytest.approx(expected)
    assert analysis.nested.losses[-1] == pytest.approx(expected)


@pytest.mark.parametrize("covariance", VARIANTS)
def test_a_wide_table_is_ranked_without_its_whole_covariances(covariance):
    y = np.arange(40) % 4
    rows = np.random.default_rng(3).normal(size=(40, 1500)) + np.eye(1500)[y]
    selector = ForwardSelector(GaussianClassifier(covariance, "generative"), "train", 4)
    tracemalloc.start()
    selector.fit(rows, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 1500**2
    model = Moments(rows, y, "abcd", covariance, None, 4).marginal(selector.ranking_).gaussians()
    log_proba = log_softmax(model.scores(rows[:, selector.ranking_]), axis=0)
    assert selector.loss_[-1] == pytest.approx(-log_proba[y, np.arange(40)].sum(), abs=1e-5)


def test_groups_unmask_a_feature_that_only_knows_the_speaker():
    random = np.random.default_rng(1)
    groups = np.arange(400) // 50
    y = groups % 2
    voice = np.array([0, -4, 0.1, 4, -0.1, 5, 1.5, -5])[groups] + 0.01 * random.normal(size=400)
    rows = np.column_stack([voice, y + random.normal(size=400)])
    assert ForwardSelector(folds=4).fit(rows, y).ranking_[0] == 0
    assert ForwardSelector(folds=4).fit(rows, y, groups).ranking_[0] == 1


@pytest.mark.parametrize("method", ["generative", "direct"])
def test_exhaustive_search_finds_the_best_subsets(method):
    classifier = GaussianClassifier("basic", method, 0.2)
    found = best_subsets([empty_subset(classifier, load((X, Y)), 4)], 5, 4, workers=1)
    for size, best in enumerate(found, 1):
        loss, columns = min((refitted_loss(classifier, c), c) for c in combinations(range(5), size))
        assert best == (pytest.approx(loss), columns)


def test_worker_processes_change_nothing(monkeypatch):
    selector = ForwardSelector(GaussianClassifier("common", "staged"), "cv", 2, folds=2, workers=1)
    alone = selector.fit(X, Y).loss_
    sent = []
    real = parallel.map_processes
    monkeypatch.setattr(parallel, "map_processes", lambda *call: sent.append(call) or real(*call))
    monkeypatch.setattr(parallel, "worker_count", lambda requested, *_: requested)
    np.testing.assert_array_equal(selector.set_params(workers=2).fit(X, Y).loss_, alone)
    assert sent


@pytest.mark.parametrize("method", ["generative", "staged", "convex"])
def test_constant_and_duplicate_features_are_ranked_too(method):
    rows = np.column_stack([np.ones(180), X[:, :2], X[:, 0]])
    selector = ForwardSelector(GaussianClassifier(method=method), folds=2).fit(rows, Y)
    assert selector.ranking_[-1] == 0
    assert np.isfinite(selector.loss_).all()
    with pytest.raises(InputError, match="class '0' is singular"):
        ForwardSelector(GaussianClassifier("basic", method, 0), "train").fit(rows, Y)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_scikit_learns_checks():
    results = check_estimator(ForwardSelector(max_features=1, folds=2))
    assert sum(result["status"] == "passed" for result in results) > 35
