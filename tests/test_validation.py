import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import log_softmax
from sklearn import metrics

from accentsep.data import Dataset
from accentsep.sampling import sample_rows
from accentsep.validation.intervals import HeldOut
from accentsep.validation.scores import confusion, score
from accentsep.validation.splits import make_folds, make_holdout


@given(st.integers(0, 10**6), st.integers(2, 6), st.booleans())
def test_folds_test_each_row_once_and_leak_neither_groups_nor_copies(seed, n_folds, grouped):
    random = np.random.default_rng(seed)
    X, y = random.integers(0, 9, (90, 2)).astype(float), random.integers(0, 3, 90)
    groups = random.integers(0, random.integers(2, 12), 90) if grouped else None
    data = Dataset("", X, y, tuple("abc"), ("f", "g"), "label", np.arange(90), groups)
    folds = make_folds(data, n_folds, seed)
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(90))
    for train, test in [*folds, make_holdout(data, 0.25, seed)]:
        assert len(test)
        assert not set(map(tuple, X[train])) & set(map(tuple, X[test]))
        assert not grouped or not set(groups[train]) & set(groups[test])


@given(st.integers(0, 10**6))
def test_scores_equal_scikit_learn_s(seed):
    random = np.random.default_rng(seed)
    y = np.r_[0:4, random.integers(0, 4, 40)]
    log_proba = log_softmax(random.normal(size=(44, 4)), axis=1)
    predicted = log_proba.argmax(axis=1)
    assert score(y, log_proba) == pytest.approx(
        (
            1 - metrics.accuracy_score(y, predicted),
            1 - metrics.balanced_accuracy_score(y, predicted),
            metrics.log_loss(y, np.exp(log_proba)),
            metrics.brier_score_loss(y, np.exp(log_proba)),
        )
    )
    assert (confusion(y, predicted, 4) == metrics.confusion_matrix(y, predicted)).all()


def test_intervals_cover_the_truth_when_whole_groups_are_right_or_wrong_together():
    random, covered = np.random.default_rng(0), {"groups": 0, "rows": 0}
    groups = np.repeat(np.arange(12), 15)
    for seed in range(60):
        wrong = random.random(180) > random.beta(2, 2, 12)[groups]
        log_proba = np.log(np.where(wrong[:, None], [0.1, 0.9], [0.9, 0.1]))
        for name, units in (("groups", groups), ("rows", np.arange(180))):
            held_out = HeldOut(np.zeros(180, int), log_proba, np.arange(180), units, seed)
            low, high = held_out.values(["a", "b"])["accuracy_interval"]
            covered[name] += low <= 0.5 <= high
    assert covered["groups"] >= 53 > covered["rows"]


def test_a_sample_keeps_small_classes():
    y = np.repeat([0, 1, 2], [900, 95, 5])
    assert np.bincount(y[sample_rows(y, 100, 0)]).tolist() == [90, 10, 5]
