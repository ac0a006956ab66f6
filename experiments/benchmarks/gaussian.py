"""Forward selection, one trained fit and prediction, against scikit-learn. One core each."""

import warnings
from functools import partial

import numpy as np
from sklearn.decomposition import KernelPCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from threadpoolctl import threadpool_limits

from accentsep.data import load
from accentsep.estimators.gaussian import GaussianClassifier
from accentsep.estimators.selection import ForwardSelector
from accentsep.spaces import KernelSpace
from accentsep.validation.scores import row_losses
from accentsep.validation.splits import array_folds
from experiments.benchmarks.harness import Row, same_work, table, timed

SOLVERS = ("newton-cg", "newton-cholesky", "lbfgs")
TOLERANCES = (1e-1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 1e-8)
EQUAL = 1e-3
"""Losses within this share of the optimum count as equal."""


def read(name, **options):
    return load(table(name), **options)


def terms(X, covariance):
    """The variant's terms, whitened, as suits the peer's solvers best."""
    X = StandardScaler().fit_transform(X)
    if covariance == "diagonal":
        X = np.hstack([X, X**2])
    elif covariance == "basic":
        X = PolynomialFeatures(include_bias=False).fit_transform(X)
    return np.linalg.qr(X - X.mean(axis=0))[0] * len(X) ** 0.5


def training_loss(model, X, y):
    return -np.log(np.maximum(model.predict_proba(X)[np.arange(len(y)), y], 1e-300)).sum()


def logistic(solver, tol):
    return LogisticRegression(C=np.inf, solver=solver, tol=tol, max_iter=1000)


def loosest(work, is_equal, repeats, to_beat=np.inf):
    """Seconds of `work(tol)` at the loosest tolerance that gives an equal loss."""
    for tol in TOLERANCES:
        seconds, value = timed(partial(work, tol), repeats, warm_up=False)
        if is_equal(value):
            return seconds
        if seconds > to_beat:
            break
    return np.inf


def one_core(case):
    def run():
        with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
            yield from case()

    run.__doc__ = case.__doc__
    return run


@one_core
def generative_selection():
    data = read("gtzan_data.csv", label="label")
    X, y, size = StandardScaler().fit_transform(data.X), data.y, len(data.features) - 1
    folds = array_folds(X, y, None, 5, 0)
    selector = ForwardSelector(GaussianClassifier("basic", "generative", 0), "cv", size, workers=1)
    ours, _ = timed(lambda: selector.fit(X, y))
    seen = []

    def scorer(model, X, y):
        seen.append(row_losses(y, model.predict_log_proba(X)).sum())
        return -seen[-1]

    qda = QuadraticDiscriminantAnalysis(tol=1e-12)
    search = SequentialFeatureSelector(qda, n_features_to_select=size, scoring=scorer, cv=folds)
    peer, _ = timed(lambda: search.fit(X, y), 1, warm_up=False)
    steps = np.split(np.reshape(seen, (-1, 5)).sum(axis=1), np.cumsum(range(size + 1, 2, -1)))
    losses = [step.min() for step in steps]
    same_work(np.allclose(losses, selector.loss_, rtol=0.02), "the losses by feature count")
    work = f"Forward selection, generative, 5 folds, {size} features of gtzan"
    yield Row(work, "SequentialFeatureSelector around QDA", ours, peer, 10, 50)


@one_core
def trained_selection():
    accent, gtzan = read("accent-mfcc-data-1.csv"), read("gtzan_data.csv", label="label")
    for data, covariance, size in (
        (accent, "common", 12),
        (accent, "basic", 5),
        (gtzan, "diagonal", 5),
    ):
        yield _trained_selection(data, covariance, size)


def _trained_selection(data, covariance, size):
    X, y = data.X, data.y

    def ours(tol):
        classifier = GaussianClassifier(covariance, "convex", 0, 0, tol=tol)
        return ForwardSelector(classifier, "train", size, workers=1).fit(X, y).train_loss_

    def theirs(solver, tol):
        chosen, losses = [], []
        for _ in range(size):
            tried = {}
            for feature in sorted(set(range(X.shape[1])) - set(chosen)):
                T = terms(X[:, [*chosen, feature]], covariance)
                tried[feature] = training_loss(logistic(solver, tol).fit(T, y), T, y)
            chosen.append(min(tried, key=tried.get))
            losses.append(tried[chosen[-1]])
        return losses

    optimum = ours(None)
    work = f"Forward selection, convex {covariance}, {size} features of {data.name}"
    return _race(work, ours, theirs, lambda found: np.allclose(found, optimum, EQUAL), 1, 3, None)


@one_core
def trained_fit():
    accent, gtzan = read("accent-mfcc-data-1.csv"), read("gtzan_data.csv", label="label")
    pendigits = read("pendigits.tes", label="17")
    for data, covariance, size in (
        (accent, "common", 12),
        (accent, "basic", 6),
        (gtzan, "diagonal", 10),
        (pendigits, "common", 8),
    ):
        for method in ("convex", "direct"):
            yield _trained_fit(data, covariance, size, method)


def _trained_fit(data, covariance, size, method):
    X, y = data.X[:, :size], data.y

    def ours(tol, method=method):
        return GaussianClassifier(covariance, method, 0, 0, tol=tol).fit(X, y), X

    def theirs(solver, tol):
        T = terms(X, covariance)
        return logistic(solver, tol).fit(T, y), T

    target = training_loss(*ours(None), y) * (1 + EQUAL)
    work = f"One {method} fit, {covariance}, {size} features of {data.name}"
    bars = (1, 2) if method == "convex" else (None, None)
    return _race(work, ours, theirs, lambda fit: training_loss(*fit, y) <= target, 5, *bars)


def _race(work, ours, theirs, is_equal, repeats, must, goal):
    """Both sides at their loosest sufficient tolerance, and the peer with its fastest solver."""
    seconds = loosest(ours, is_equal, repeats)
    peers = {}
    for solver in SOLVERS:
        fastest = min(peers.values(), default=np.inf)
        peers[solver] = loosest(partial(theirs, solver), is_equal, repeats, fastest)
    solver = min(peers, key=peers.get)
    same_work(np.isfinite(seconds + peers[solver]), f"{work}: a side fell short of the loss")
    return Row(work, f"LogisticRegression ({solver})", seconds, peers[solver], must, goal)


@one_core
def prediction():
    data = read("accent-mfcc-data-1.csv")
    random = np.random.default_rng(0)
    rows = random.choice(data.X, 100_000) + random.normal(size=(100_000, data.X.shape[1]))
    peers = {
        "basic": QuadraticDiscriminantAnalysis(),
        "common": LinearDiscriminantAnalysis(solver="lsqr"),
        "diagonal": GaussianNB(var_smoothing=0),
    }
    pairs = {
        name: ([GaussianClassifier(name, "generative", 0)], [peer]) for name, peer in peers.items()
    }
    pairs["100 kernel components, common"] = (
        [KernelSpace(0.01, 100), GaussianClassifier("common", "generative", 0)],
        [KernelPCA(100, kernel="rbf", gamma=0.01), LinearDiscriminantAnalysis(solver="lsqr")],
    )
    for name, sides in pairs.items():
        pipelines = [make_pipeline(*steps).fit(data.X, data.y) for steps in sides]
        (ours, mine), (theirs, other) = (
            timed(lambda p=p: p.predict_proba(rows), 7) for p in pipelines
        )
        same_work(np.abs(mine - other).mean() < 2e-3, f"the posteriors of {name}")
        against = " and ".join(type(step).__name__ for step in sides[1])
        yield Row(f"Posteriors of 100,000 rows, {name}", against, ours, theirs, 1.5, 3)


CASES = {
    "selection": generative_selection,
    "trained-selection": trained_selection,
    "trained-fit": trained_fit,
    "gaussian-prediction": prediction,
}
