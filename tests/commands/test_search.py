import io
import itertools
import shutil

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.decomposition import KernelPCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline

import accentsep
from accentsep.tracking import runs
from accentsep.tracking.store import Store
from tests.support import NO_RIDGE, QUICK, all_runs, assert_stores_agree, blobs, course, open_study


def artifact(run_id, name):
    return runs.read_file(Store(), run_id, name)


def test_a_larger_budget_extends_the_study_on_the_accent_table(cli, client, accent):
    command = ["search", "--data", "uci-accent", "--study", "s", "--method", "generative", "--json"]
    first = cli(*command, "--n-trials", 40).json
    second = cli(*command, "--n-trials", 60).json
    assert (first["finished_trials"], second["finished_trials"]) == (40, 60)
    assert first["run_id"] == second["run_id"]
    assert_stores_agree(client, second, 60)
    assert len(all_runs(client)) == 61
    history = client.get_metric_history(second["run_id"], "trial_cv_brier")
    assert sorted(point.step for point in history) == list(range(60))


def test_runs_hold_what_is_promised(cli, client, table):
    result = cli("search", "--data", table, "--n-trials", 12, "--json").json
    trial = client.get_run(result["best_run_id"])
    assert {"space", "scale", "ridge", "covariance", "seed"} <= set(trial.data.params)
    scores = {"train_error", "cv_error", "cv_balanced_error", "cv_log_loss"}
    assert scores | {"cv_brier", "temperature", "ridge"} <= set(trial.data.metrics)
    kernels = [run.data for run in all_runs(client) if run.data.params.get("space") == "kpca"]
    assert len({run.params["gamma"] for run in kernels}) > 1
    for run in kernels:
        assert {"gamma", "log10_gamma", "n_components"} <= set(run.metrics)
    assert trial.data.metrics["cv_brier"] == result["best_value"]
    assert len(trial.data.tags["accentsep.data_sha256"]) == 64
    assert f"numpy {np.__version__}" in trial.data.tags["accentsep.versions"]
    for name in ("confusion.png", "projection.png"):
        assert Image.open(io.BytesIO(artifact(trial.info.run_id, name))).width > 400
    parent = client.get_run(result["run_id"])
    assert parent.data.params["split"] == "groups"
    assert parent.data.metrics["best_cv_brier"] == result["best_value"]
    assert result["best_run_id"] in parent.data.tags["mlflow.note.content"]
    files = {file.path for file in client.list_artifacts(result["run_id"])}
    assert files == {"history.png", "importances.png", "map.png", "trials.csv", "weights.npz"}
    assert len(pd.read_csv(io.BytesIO(artifact(result["run_id"], "trials.csv")))) == 12


def test_a_trial_scores_as_a_scikit_learn_pipeline_fitted_inside_each_fold(folder):
    frame = blobs(spread=2.5)
    fixed = {"gamma": 0.05, "n_components": 6, "covariance": "common", "shrinkage": 0}
    fixed |= {"ridge": 0, "no_calibration": True, "objective": "error"}
    result = accentsep.run_search(data=frame, split="rows", method="generative", **fixed)
    peer = make_pipeline(KernelPCA(6, kernel="rbf", gamma=0.05), LinearDiscriminantAnalysis("lsqr"))
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    predicted = cross_val_predict(peer, frame.iloc[:, :4], frame["label"], cv=folds)
    assert result.finished_trials == 1
    assert 0 < result.best_value == pytest.approx((predicted != frame["label"]).mean())


@pytest.mark.parametrize("sampler", ["tpe", "random"])
def test_a_study_stopped_anywhere_equals_an_uninterrupted_one(cli, table, sampler, monkeypatch):
    monkeypatch.setattr("accentsep.runtime.workers.START_UP_SECONDS", 0)
    command = ["search", *QUICK, "--sampler", sampler, "--json", "--study"]
    whole = cli(*command, "whole", "--n-trials", 18, "--workers", 2).json
    for budget in (5, 18):
        pieces = cli(*command, "pieces", "--n-trials", budget, "--workers", 1).json
    assert course(pieces) == course(whole)


def test_a_finished_study_prints_its_result_and_adds_nothing(cli, client, table):
    first = cli("search", *QUICK, "--n-trials", 3, "--json").json
    assert cli("search", *QUICK, "--n-trials", 2, "--json").json == {**first, "n_trials": 2}
    assert len(all_runs(client)) == 4
    other = cli("search", *QUICK, "--n-trials", 1, "--seed", 1, "--json").json
    assert other["study"] != first["study"]
    listed = {row["study"]: row for row in cli("studies", "--json").json["studies"]}
    assert listed[first["study"]]["best_run_id"] == first["best_run_id"]
    assert listed[other["study"]]["finished_trials"] == 1


def test_resuming_with_other_settings_names_what_changed(cli, client, table):
    command = ["search", *QUICK, "--study", "s", "--n-trials", 2]
    assert cli(*command).code == 0
    changes = {
        "other data": ["--drop", "z"],
        "folds 3, not 4": ["--folds", 4],
        "split groups, not rows": ["--split", "rows"],
        "objective brier, not pareto": ["--objective", "pareto"],
        "not 3 to 9": ["--components-range", 3, 9],
        "covariance basic common diagonal, not common": ["--covariance", "common"],
    }
    for named, change in changes.items():
        refused = cli(*command, *change)
        assert refused.code == 2
        assert named in refused.err.splitlines()[-1]
    assert len(all_runs(client)) == 3


def test_a_grid_visits_every_cell_once_across_resumes(cli, client, table):
    grid = ["--sampler", "grid", "--grid-points", 2, "--gamma-range", 0.01, 0.1]
    command = ["search", *QUICK, *grid, "--components-range", 2, 8, "--json"]
    cli(*command, "--n-trials", 5)
    trials = assert_stores_agree(client, cli(*command).json, 12)
    cells = [(t.params["gamma"], t.params["n_components"], t.params["covariance"]) for t in trials]
    assert set(cells) == set(
        itertools.product([0.01, 0.1], [2, 8], ["basic", "common", "diagonal"])
    )


def test_a_small_space_is_used_up_without_repeats(cli, client, table):
    fixed = ["--gamma", 0.1, "--components-range", 2, 6, "--shrinkage", 0.1, "--ridge", 0.1]
    assert_stores_agree(client, cli("search", *QUICK, *fixed, "--n-trials", 48, "--json").json, 15)


def test_the_pareto_front_is_optuna_s(cli, table):
    result = cli("search", *QUICK, "--objective", "pareto", "--n-trials", 16, "--json").json
    theirs = open_study(result["study"], result["storage"]).best_trials
    ours = [(point["cv_error"], point["n_components"]) for point in result["pareto_front"]]
    assert ours == sorted({tuple(trial.values) for trial in theirs})


def test_the_components_objective_finds_exact_counts(cli, client, accent):
    options = ["--objective", "components", "--sampler", "grid", "--grid-points", 3]
    result = cli(
        "search", "--data", "uci-accent", *options, "--gamma-range", 0.001, 0.1, "--json"
    ).json
    counts = {round(params["gamma"], 6): values[0] for _, params, values in course(result)}
    assert counts == {0.001: 24, 0.01: 30, 0.1: 32}
    assert (result["best_value"], result["model_uri"]) == (24, None)
    assert np.load(io.BytesIO(artifact(result["best_run_id"], "certificate.npz")))[
        "weights"
    ].shape == (6, 25)


def test_methods_can_be_searched(cli, table):
    options = ["--method", "generative", "convex", "--space", "pca", "--objective", "log_loss"]
    result = cli("search", "--data", table, *options, "--n-trials", 8, "--json").json
    assert {params["method"] for _, params, _ in course(result)} == {"generative", "convex"}


def test_pruning_stops_poor_trials_and_resumes_exactly(cli, client, table):
    command = ["search", *QUICK, "--prune", "--components-range", 2, 60, "--json", "--study"]
    whole = cli(*command, "whole", "--n-trials", 20).json
    pruned = [t for t in assert_stores_agree(client, whole, 20) if t.state.name == "PRUNED"]
    assert len(pruned) == whole["pruned_trials"] > 0
    assert all(len(trial.intermediate_values) == 2 for trial in pruned)
    cli(*command, "pieces", "--n-trials", 13)
    assert course(cli(*command, "pieces", "--n-trials", 20).json) == course(whole)


def test_a_timeout_stops_the_study_and_it_carries_on(cli, client, table):
    early = cli("search", *QUICK, "--n-trials", 6, "--timeout", 1e-6, "--json").json
    assert_stores_agree(client, early, 1)
    assert_stores_agree(client, cli("search", *QUICK, "--n-trials", 6, "--json").json, 6)


def test_a_trial_that_raises_is_recorded_and_the_study_goes_on(cli, client, table):
    result = cli("search", *QUICK, *NO_RIDGE, "--shrinkage", 0, "--n-trials", 8, "--json").json
    failed = [t for t in assert_stores_agree(client, result, 8) if t.state.name == "FAIL"]
    assert len(failed) == result["failed_trials"] > 0
    assert (
        "singular"
        in client.get_run(failed[0].user_attrs["run_id"]).data.tags["mlflow.note.content"]
    )


def test_a_study_in_which_everything_fails_stops_early_naming_the_class(cli, client, table):
    hopeless = [*NO_RIDGE, "--shrinkage", 0, "--covariance", "basic", "--components-range", 30, 40]
    stopped = cli("search", *QUICK, *hopeless, "--n-trials", 500)
    assert stopped.code == 2
    assert "10 trials in a row failed" in stopped.err
    assert "'a'" in stopped.err
    assert [run.info.status for run in all_runs(client)] == ["FAILED"] * 11


def test_what_was_deleted_in_the_ui_is_named_with_its_remedy(cli, client, table):
    command = ["search", *QUICK, "--n-trials", 1, "--json"]
    parent = client.get_run(cli(*command).json["run_id"]).info
    client.delete_run(parent.run_id)
    assert f"mlflow runs restore --run-id {parent.run_id}" in cli(*command).err
    client.delete_experiment(parent.experiment_id)
    assert f"mlflow experiments restore --experiment-id {parent.experiment_id}" in cli(*command).err
    client.restore_experiment(parent.experiment_id)
    assert cli(*command).json["run_id"] == parent.run_id


def test_a_copied_folder_never_writes_into_the_old_place(cli, folder, table, monkeypatch):
    def contents():
        return {p: p.stat().st_mtime_ns for p in (folder / "mlruns").rglob("*") if p.is_file()}

    first = cli("search", *QUICK, "--n-trials", 2, "--register-as", "m", "--json").json
    before, copy = contents(), shutil.copytree(folder, folder.with_name("a copy é%20#"))
    monkeypatch.chdir(copy)
    second = cli("search", *QUICK, "--n-trials", 12, "--json").json
    assert contents() == before
    shutil.rmtree(folder)
    assert_stores_agree(Store().client, second, 12)
    for model in (first["best_run_id"], first["model_uri"], first["registered_uri"]):
        assert (
            len(cli("predict", "--data", "table.csv", "--model", model, "--json").json["labels"])
            == 72
        )


def test_any_optuna_url_and_any_name_will_do(cli, client, table):
    options = ["--storage", "sqlite:///optuna.db", "--study", "it's ../<b>`mine`", "--json"]
    cli("search", *QUICK, *options, "--n-trials", 2)
    result = cli("search", *QUICK, *options, "--n-trials", 3).json
    assert_stores_agree(client, result, 3)
    listed = cli("studies", *options[:2], "--json").json["studies"]
    assert [row["study"] for row in listed] == [options[3]]


def test_optuna_dashboard_reads_the_journal(cli, table):
    from optuna_dashboard._storage_url import get_storage

    result = cli("search", *QUICK, "--n-trials", 2, "--json").json
    storage = get_storage(result["storage"])
    assert storage.get_n_trials(storage.get_study_id_from_name(result["study"])) == 2


def test_trials_that_all_tie_have_no_importances():
    options = {"space": "raw", "objective": "error", "n_trials": 10, "folds": 2, "split": "rows"}
    assert accentsep.run_search(data=blobs(spread=0.05), **options).importances == {}


def test_importance_goes_to_the_scaling_when_one_loud_column_hides_the_classes():
    frame = blobs(spread=0.7).assign(loud=np.random.default_rng(0).normal(0, 1e4, 72))
    found = accentsep.run_search(data=frame, n_trials=26, folds=2, split="rows").importances
    assert next(iter(found)) == "scale"
    assert found["shrinkage"] < 0.1
    assert "gamma" in found
    assert sum(found.values()) == pytest.approx(1)
