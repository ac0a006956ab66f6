import io

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import StratifiedKFold, cross_val_predict

import accentsep
from tests.support import PROJECT, all_runs, blobs


def test_both_splits_and_every_model_in_one_run(cli, client):
    blobs(spread=0.7).to_csv("easy.csv", index=False)
    result = cli("evaluate", "--data", "easy.csv", "--n-trials", 4, "--folds", 3, "--json").json
    assert list(result["scores"]) == ["rows", "groups"]
    for scores in result["scores"].values():
        assert set(scores) == {
            "accentsep",
            "svm",
            "knn",
            "lda",
            "qda",
            "logistic",
            "forest",
            "majority",
        }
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
        inner = pd.read_csv(io.BytesIO(result.summary.files["inner_trials.csv"]))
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


def test_inner_folds_hold_speakers_out(folder):
    """Each speaker is a tight cluster with a random label: only a leak can tell the classes."""
    random = np.random.default_rng(0)
    speakers = np.repeat(np.arange(40), 6)
    X = random.normal(size=(40, 8))[speakers] + 0.2 * random.normal(size=(240, 8))
    options = {"models": "accentsep", "method": "generative", "folds": 3, "n_trials": 4}
    result = accentsep.run_evaluate(data=(X, speakers % 2, speakers), **options)
    inner = pd.read_csv(io.BytesIO(result.summary.files["inner_trials.csv"]))
    lowest = inner.groupby(["split", "fold"])["cv_error"].min()
    assert lowest["rows"].max() < 0.05
    assert lowest["groups"].min() > 0.2


def test_a_table_without_errors_still_has_a_binomial_interval(folder):
    result = accentsep.run_evaluate(data=blobs(spread=0.1), n_trials=2, folds=3)
    exact = binomtest(72, 72).proportion_ci()
    for split, scores in result.scores.items():
        assert scores["accentsep"]["accuracy"] == 1
        assert scores["accentsep"]["accuracy_interval"] == pytest.approx(exact)
        assert scores["accentsep"]["balanced_accuracy_interval"] == pytest.approx(exact)
        low, high = result.comparisons[split]["svm"]["interval"]
        assert low < -0.03 < 0.03 < high


def test_one_or_two_held_out_speakers_give_no_interval_and_no_verdict(cli):
    blobs(spread=2).assign(speaker=np.arange(72) % 5).to_csv("five.csv", index=False)
    command = ["evaluate", "--data", "five.csv", "--split", "groups", "--holdout", 0.2]
    command += ["--n-trials", 2, "--models", "accentsep", "lda", "majority"]
    result = cli(*command, "--json").json
    assert {each["accuracy_interval"] for each in result["scores"]["groups"].values()} == {None}
    assert {each["verdict"] for each in result["comparisons"]["groups"].values()} == {None}
    assert "too few for an interval" in cli(*command).out
