"""The estimator's contract, and awkward tables."""

import io
import subprocess
import sys

import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.naive_bayes import GaussianNB
from sklearn.utils.estimator_checks import check_estimator
from threadpoolctl import threadpool_info, threadpool_limits

from accentsep.data import load
from accentsep.errors import InputError
from accentsep.estimators.gaussian import GaussianClassifier
from accentsep.runtime.serialise import npz_bytes
from accentsep.spaces import KernelSpace

VARIANTS = ("basic", "common", "diagonal")
METHODS = ("generative", "direct", "grow", "staged", "best-of", "coordinate", "convex")
Y = np.arange(90) % 3
X = np.random.default_rng(0).normal(size=(90, 4)) + 0.8 * np.eye(3, 4)[Y]
NAMES = np.array(["ash", "birch", "cedar"])[Y]


def with_column(column):
    return np.column_stack([X, column]), Y


AWKWARD = {
    "constant everywhere": with_column(np.full(90, 0.1)),
    "only constants": (np.ones((90, 2)), Y),
    "constant in one class": with_column(np.where(Y == 1, 0.1, X[::-1, 0])),
    "constant in each class": with_column(0.1 * Y),
    "collinear": with_column(X[:, 0] - 3 * X[:, 1]),
    "separable": with_column(X[::-1, 0] + 1000 * Y),
    "far outlier": (np.vstack([X[:-1], [1e9, -1e9, 1e9, 0]]), Y),
    "a class of one row": (X, np.append(Y[:-1], 3)),
    "one row in each class": (X[:3], Y[:3]),
    "more features than rows": (X.reshape(-1, 12)[:9], Y[:9]),
}


def assert_probabilities(model, rows):
    assert np.isfinite(model.predict_log_proba(rows)).all()
    np.testing.assert_allclose(model.predict_proba(rows).sum(axis=1), 1)


@pytest.mark.parametrize(
    "options",
    [("basic", "direct"), ("common", "convex"), ("diagonal", "generative"), ("diagonal", "staged")],
)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_scikit_learns_checks(options):
    results = check_estimator(GaussianClassifier(*options))
    assert sum(result["status"] == "passed" for result in results) > 40


@pytest.mark.parametrize(
    ("covariance", "peer"),
    [("common", LinearDiscriminantAnalysis("lsqr")), ("diagonal", GaussianNB(var_smoothing=0))],
)
def test_generative_posteriors_match_scikit_learn(covariance, peer):
    rows = np.random.default_rng(1).normal(size=(40_000, 4))
    ours = GaussianClassifier(covariance, "generative").fit(X[:80], Y[:80]).predict_proba(rows)
    np.testing.assert_allclose(ours, peer.fit(X[:80], Y[:80]).predict_proba(rows), atol=1e-10)


def test_shrinkage_moves_toward_the_pooled_covariance_and_that_toward_its_diagonal():
    own = np.array([np.cov(X[code == Y].T, bias=True) for code in range(3)])
    pooled = own.mean(axis=0)
    expected = {
        "basic": 0.7 * own + 0.3 * pooled,
        "common": [0.7 * pooled + 0.3 * pooled * np.eye(4)] * 3,
        "diagonal": (0.7 * own + 0.3 * pooled) * np.eye(4),
    }
    for covariance, matrices in expected.items():
        model = GaussianClassifier(covariance, "generative", 0.3).fit(X, Y)
        np.testing.assert_allclose(model.covariances_, matrices, atol=1e-12)


def test_automatic_shrinkage_touches_only_the_class_that_is_short_of_rows():
    y = np.where(np.arange(90) < 4, 2, Y % 2)
    assert GaussianClassifier(method="generative").fit(X, y).shrinkage_.tolist() == [0, 0, 0.5]
    assert GaussianClassifier().fit(X, y).shrinkage_.tolist() == [0.3, 0.3, 0.5]


@pytest.mark.parametrize("method", ["generative", "direct", "staged", "convex"])
@pytest.mark.parametrize("covariance", VARIANTS)
def test_units_and_origins_do_not_matter(covariance, method):
    moved = (X + np.array([1e4, 0, -50, 3])) * [1e-8, 1, -1e3, 1e12]
    model = GaussianClassifier(covariance, method)
    expected = model.fit(X, Y).predict_proba(X)
    np.testing.assert_allclose(model.fit(moved, Y).predict_proba(moved), expected, atol=1e-6)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("penalty", [10, 0])
@pytest.mark.parametrize("case", AWKWARD)
def test_awkward_tables_give_finite_probabilities(case, penalty):
    rows, y = AWKWARD[case]
    for covariance in VARIANTS:
        for method in METHODS:
            model = GaussianClassifier(covariance, method, penalty=penalty, max_iter=20).fit(
                rows, y
            )
            assert_probabilities(model, np.vstack([rows, rows + 1e6, rows - 1e300]))
            if case in ("separable", "constant in each class"):
                assert model.score(rows, y) == 1


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("covariance", VARIANTS)
def test_a_feature_that_never_varied_is_ignored_whatever_its_later_value(covariance, method):
    model = GaussianClassifier(covariance, method, tol=1e-8)
    expected = model.fit(X, Y).predict_proba(X)
    model.fit(np.insert(X, 1, 0.1, axis=1), Y)
    np.testing.assert_allclose(
        model.predict_proba(np.insert(X, 1, 1e9, axis=1)), expected, atol=1e-3
    )


@pytest.mark.parametrize(
    ("name", "label"),
    [
        ("winequality-red.csv", "quality"),
        ("pendigits.tra", "17"),
        ("parkinsons.data", "status"),
        ("gtzan_data.csv", "label"),
    ],
)
def test_awkward_public_tables_fit_with_the_defaults(shared, name, label):
    data = load(shared(name), label=label)
    for covariance in VARIANTS:
        model = GaussianClassifier(covariance, "generative").fit(data.X, data.y)
        assert_probabilities(model, data.X)
        model = GaussianClassifier(covariance).fit(data.X, data.y)
        assert_probabilities(model, data.X)
        assert model.score(data.X, data.y) > np.bincount(data.y).max() / len(data.y) + 0.1


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("covariance", ["basic", "diagonal"])
def test_without_shrinkage_a_singular_class_is_named(covariance, method):
    with pytest.raises(InputError, match=r"class 'birch' is singular.*`shrinkage`"):
        GaussianClassifier(covariance, method, 0).fit(AWKWARD["constant in one class"][0], NAMES)


@pytest.mark.parametrize("method", METHODS)
def test_without_shrinkage_a_singular_pooled_covariance_is_refused(method):
    with pytest.raises(InputError, match="pooled covariance is singular"):
        GaussianClassifier("common", method, 0).fit(*AWKWARD["collinear"])
    with pytest.raises(InputError, match="class 'ash' is singular"):
        GaussianClassifier("basic", method, 0).fit(AWKWARD["collinear"][0], NAMES)


@pytest.mark.parametrize(
    "options", [{"covariance": "full"}, {"shrinkage": 2}, {"penalty": -1}, {"max_iter": 0}]
)
def test_a_bad_parameter_is_named(options):
    with pytest.raises(InputError, match=f"`{next(iter(options))}` cannot be"):
        GaussianClassifier(**options).fit(X, Y)


def test_values_whose_squares_overflow_are_refused():
    with pytest.raises(InputError, match="overflows"):
        GaussianClassifier().fit(X * 1e200, Y)


@pytest.mark.parametrize("covariance", VARIANTS)
def test_stored_arrays_predict_alike_without_pickle(covariance):
    model = GaussianClassifier(covariance).fit(X, NAMES.astype(object))
    arrays = np.load(io.BytesIO(npz_bytes(model.to_arrays())), allow_pickle=False)
    assert set(arrays) == {"classes", "log_priors", "means", "factors"}
    loaded = GaussianClassifier.from_arrays(arrays)
    assert loaded.covariance == covariance
    np.testing.assert_array_equal(loaded.predict_log_proba(X), model.predict_log_proba(X))
    assert loaded.predict(X).tolist() == model.predict(X).tolist()


def test_a_fit_gives_back_the_callers_blas_threads():
    with threadpool_limits(2):
        before = threadpool_info()
        GaussianClassifier().fit(X, Y)
        assert threadpool_info() == before


def test_stored_arrays_predict_with_the_numerical_libraries_alone(tmp_path):
    space = KernelSpace(n_components=3)
    model = GaussianClassifier().fit(space.fit_transform(X), Y)
    np.savez(tmp_path / "arrays.npz", X=X, **space.to_arrays(), **model.to_arrays())
    code = """
import sys
sys.modules.update(dict.fromkeys(["psutil", "tqdm", "pydantic", "cyclopts", "numba", "mlflow"]))
import numpy as np
from accentsep.estimators.gaussian import GaussianClassifier
from accentsep.spaces import KernelSpace
arrays = np.load(sys.argv[1])
points = KernelSpace.from_arrays(arrays).transform(arrays["X"])
print(GaussianClassifier.from_arrays(arrays).predict(points).tolist())
"""
    printed = subprocess.check_output([sys.executable, "-c", code, tmp_path / "arrays.npz"])
    assert printed.decode().strip() == str(model.predict(space.transform(X)).tolist())
