import io

import numpy as np
import pandas as pd
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

import accentsep
from accentsep import baselines
from accentsep.spaces import median_gamma
from tests.support import PROJECT, all_runs, blobs


def test_both_splits_and_every_model_in_one_run(cli, client):
    blobs(spread=0.7).to_csv("easy.csv", index=False)
    result = cli("evaluate", "--data", "easy.csv", "--n-trials", 4, "--folds", 3, "--json").json
    assert list(result["scores"]) == ["rows", "groups"]
    for scores in result["scores"].values():
        assert set(scores) == {"accentsep", "svm", "knn", "lda", "qda", "majority"}
        for each in scores.values():
            assert each["accuracy_interval"][0] <= each["accuracy"] <= each["accuracy_interval"][1]
            assert each["balanced_accuracy"] == pytest.approx(
                np.mean(list(each["recall"].values()))
            )
        assert scores["majority"]["accuracy"] == pytest.approx(1 / 3)
    verdicts = result["comparisons"]["rows"]
    assert verdicts["majority"]["verdict"] == "better"
    assert verdicts["svm"]["verdict"] == "too close to call"
    (run,) = all_runs(client)
    inner = pd.read_csv(client.download_artifacts(run.info.run_id, "inner_trials.csv"))
    assert len(inner) == 2 * 3 * 4


def test_random_labels_score_at_chance_though_the_inner_best_does_not(folder):
    random, nested, inner_best = np.random.default_rng(0), [], []
    options = {"models": "accentsep", "method": "generative", "folds": 3, "n_trials": 15}
    for _ in range(6):
        data = random.normal(size=(100, 5)), random.permutation(np.arange(100) % 2)
        result = accentsep.run_evaluate(data=data, **options)
        inner = pd.read_csv(io.BytesIO(result.files["inner_trials.csv"]))
        nested.append(result.scores["rows"]["accentsep"]["accuracy"])
        inner_best.append(1 - inner.groupby("fold")["cv_error"].min().mean())
    assert np.mean(nested) == pytest.approx(0.5, abs=0.05)  # two standard errors
    assert np.mean(inner_best) > 0.56


def test_a_class_missing_from_training_counts_as_errors_and_is_named(folder):
    frame = blobs(spread=0.1)
    frame.loc[frame["label"] == "c", "speaker"] = "the only one"
    result = accentsep.run_evaluate(data=frame, split="groups", n_trials=2, folds=3)
    assert result.never_trained == {"groups": ["c"]}
    assert {scores["recall"]["c"] for scores in result.scores["groups"].values()} == {0}
    assert any("no row of c" in finding for finding in result.findings)


def test_the_published_figures_for_us_against_the_rest(cli, accent):
    config = PROJECT / "experiments/us-against-the-rest.toml"
    result = cli("evaluate", "--config", config, "--models", "lda", "qda", "knn", "--json").json
    accuracy = {model: scores["accuracy"] for model, scores in result["scores"]["rows"].items()}
    assert accuracy == pytest.approx({"lda": 0.7353, "qda": 0.8112, "knn": 0.8548}, abs=0.01)


def test_unseen_speakers_score_far_below_seen_ones(folder, accent):
    scores = accentsep.run_evaluate(data="uci-accent", models="lda").scores
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    theirs = cross_val_predict(LinearDiscriminantAnalysis(), accent.X, accent.y, cv=folds)
    assert scores["rows"]["lda"]["accuracy"] == pytest.approx((theirs == accent.y).mean(), abs=0.01)
    assert scores["groups"]["lda"]["accuracy"] < 0.45


def test_the_tuned_families_predict_as_scikit_learn_does(accent):
    train, X = accent.take(np.arange(0, 329, 2)), accent.X[1::2]
    grid = {"scale": ["none"], "gamma_factor": [3], "C": [1, 10]}
    for cost, scores in zip(grid["C"], baselines.svm(train, X, grid), strict=True):
        peer = SVC(C=cost, gamma=3 * median_gamma(train.X), break_ties=True)
        assert (scores.argmax(axis=1) == peer.fit(train.X, train.y).predict(X)).all()
    grid = {"scale": ["none"], "k": [5], "weights": ["uniform", "distance"]}
    for weights, scores in zip(grid["weights"], baselines.knn(train, X, grid), strict=True):
        peer = KNeighborsClassifier(5, weights=weights).fit(train.X, train.y)
        assert scores == pytest.approx(peer.predict_proba(X))
