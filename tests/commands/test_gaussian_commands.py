"""`gaussian` and `select`."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context

from accentsep import InputError, run_gaussian, run_select
from accentsep.data import Dataset

THESIS = Path(__file__).parents[2] / "experiments" / "thesis.toml"
PLAIN = ("--shrinkage", 0, "--penalty", 0)


def dataset(X, y, groups=None):
    classes, features = tuple("abcdef"[: y.max() + 1]), tuple(f"f{j}" for j in range(X.shape[1]))
    return Dataset("synthesised", X, y, classes, features, "kind", np.arange(len(y)), groups)


def write(path, rows=90, kinds="abc", seed=0):
    y = np.arange(rows) % len(kinds)
    X = np.random.default_rng(seed).normal(size=(rows, 3)) + y[:, None] * [0, 2, 0.5]
    table = pd.DataFrame(X, columns=["noise", "strong", "weak"]).assign(kind=[kinds[c] for c in y])
    table.to_csv(path, index=False)
    return table


def test_the_plain_optimum_is_logged_with_its_curve_and_weights(cli, client, shared):
    data = shared("accent-mfcc-data-1.csv")
    found = cli("gaussian", "--data", data, "--covariance", "common", *PLAIN, "--json").json
    assert found["train_loss"] == pytest.approx(167.866, abs=5e-4)
    assert found["converged"]
    assert found["test_errors"] is None
    assert found["cv_error"] > 0.5 > found["train_errors"] / 329
    curve = sorted(client.get_metric_history(found["run_id"], "loss"), key=lambda m: m.step)
    assert [point.step for point in curve] == list(range(found["iterations"] + 1))
    assert curve[0].value == pytest.approx(207.917, abs=5e-4)
    names = {file.path for file in client.list_artifacts(found["run_id"])}
    assert names >= {"weights.npz", "confusion.png", "loss.png"}


def test_a_headerless_test_file_is_scored(cli, shared):
    lines = shared("vowel-context.data").read_text().splitlines(keepends=True)
    Path("train.data").write_text("".join(lines[:528]))
    Path("test.data").write_text("".join(lines[528:]))
    files = ("--data", "train.data", "--test-data", "test.data")
    columns = ("--label", 14, "--group", 2, "--drop", 1, 3)
    found = cli("gaussian", *files, *columns, "--method", "generative", "--json").json
    assert (found["train_errors"], found["test_errors"]) == (6, 244)


def test_test_rows_are_matched_by_name_and_unknown_classes_are_errors(cli):
    table = write("train.csv")
    table.loc[table.kind == "c", "kind"] = "z"
    table.iloc[:, ::-1].to_csv("test.csv", index=False)
    done = cli("gaussian", "--data", "train.csv", "--test-data", "test.csv", "--restarts", 2)
    assert "30 test rows of classes that the training table lacks" in done.out
    assert "Training also saw 90 of the test rows" in done.out
    assert "From 2 starts with random means" in done.out
    assert "not the accuracy to expect" in done.out


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("gaussian --method generative --penalty 1", "--penalty has no effect"),
        ("gaussian --method generative --restarts 2", "--restarts has no effect"),
        ("gaussian --random-start covariances", "without --restarts"),
        ("gaussian --test-data unlabelled.csv", "needs a class for every row"),
        ("gaussian --data few.csv --shrinkage 0", "class 'a' is singular"),
        ("select --data few.csv --shrinkage 0 --criterion train", "class 'a' is singular"),
        ("select --max-iter 5", "--max-iter has no effect"),
        (
            "select --variants basic --covariance common",
            "--covariance has no effect with --variants",
        ),
        ("gaussian --projection unit", "--projection has no effect on raw features"),
        ("gaussian --space pca --gamma 1", "--gamma has no effect with --space pca"),
        ("gaussian --folds 1", "--folds 1 holds nothing out"),
        ("gaussian --test-data few.csv --folds 3", "--folds has no effect with --test-data"),
    ],
)
def test_bad_input_is_one_line_and_no_run(cli, client, arguments, cause):
    write("train.csv").drop(columns="kind").to_csv("unlabelled.csv", index=False)
    write("few.csv", rows=9)
    data = [] if "--data" in arguments else ["--data", "train.csv"]
    done = cli(*arguments.split(), *data)
    assert done.code == 2
    assert cause in done.err.splitlines()[-1]
    assert not client.search_runs([e.experiment_id for e in client.search_experiments()])


def test_folds_that_cannot_be_fitted_do_not_hide_the_training_figures(folder):
    data = dataset(np.random.default_rng(0).normal(size=(8, 3)), np.arange(8) % 2)
    options = {"method": "generative", "shrinkage": 0, "folds": 2}
    fit = run_gaussian(data=data, **options)
    ranking = run_select(data=data, criterion="train", **options)
    assert ranking.train_loss[-1] == pytest.approx(fit.train_loss)
    assert ranking.cv_errors is None
    assert all("No held-out error could be estimated" in repr(result) for result in (fit, ranking))


def test_select_prints_the_ranking_with_its_losses(cli, shared):
    data = shared("accent-mfcc-data-1.csv")
    found = cli("select", "--data", data, "--criterion", "train", *PLAIN, "--json").json
    assert found["ranking"] == [f"X{j}" for j in (10, 1, 12, 4, 8, 6, 2, 7, 3, 11, 9, 5)]
    assert found["train_loss"][:2] == pytest.approx([421.71, 329.06], abs=6e-3)
    assert (found["train_errors"][-1], len(found["best_subsets"])) == (25, 12)


def test_exhaustive_search_reports_the_pair_that_greed_misses(folder):
    random = np.random.default_rng(0)
    y = np.arange(300) % 2
    noise = 10 * random.normal(size=300)
    X = np.column_stack([y, noise + 4 * y, noise]) + random.normal(size=(300, 3))
    result = run_select(data=dataset(X, y), covariance="common")
    assert result.ranking[0] == "f0"
    assert [check["gap"] > 0 for check in result.best_subsets] == [False, True, False]
    assert result.best_subsets[1]["features"] == ["f1", "f2"]
    assert "The gain is largest for f1, f2," in repr(result)


@pytest.mark.parametrize("criterion", ["train", "cv"])
def test_ranking_inside_the_folds_exposes_features_chosen_by_luck(folder, criterion):
    data = dataset(np.random.default_rng(0).normal(size=(60, 200)), np.arange(60) % 2)
    result = run_select(
        data=data, covariance="common", criterion=criterion, max_features=6, verify=0
    )
    assert result.cv_errors[-1] < 15
    assert result.nested_errors[-1] > 22
    assert "may not carry over" in repr(result)


def test_an_endless_verification_is_refused(folder):
    data = dataset(np.random.default_rng(0).normal(size=(200, 40)), np.arange(200) % 2)
    with pytest.raises(ValueError, match="lower `verify`"):
        run_select(data=data, verify=20)


def test_the_thesis_experiment_nests_a_run_for_each_variant_and_method(cli, client):
    write("train.csv")
    quick = ("--max-features", 2, "--folds", 2, "--max-iter", 30, "--verify", 0)
    found = cli("select", "--config", THESIS, "--data", "train.csv", *quick, "--json").json
    assert {variant["ranking"][0] for variant in found["by_variant"].values()} == {"strong"}
    experiment = client.get_run(found["run_id"]).info.experiment_id
    children = client.search_runs([experiment], f"tags.mlflow.parentRunId = '{found['run_id']}'")
    assert (
        len({(run.data.params["covariance"], run.data.params["method"]) for run in children}) == 21
    )
    for key in ("train_loss", "train_error", "cv_error"):
        history = client.get_metric_history(children[0].info.run_id, key)
        assert sorted(point.step for point in history) == [1, 2]
    names = {file.path for file in client.list_artifacts(found["run_id"])}
    assert names >= {"methods.png", "methods.csv", "rankings.csv"}


def test_the_components_that_were_fitted_are_reported(cli, client):
    write("train.csv")
    options = ("--space", "pca", "--n-components", 50, "--method", "generative")
    found = cli("gaussian", "--data", "train.csv", *options, "--json").json
    assert client.get_run(found["run_id"]).data.params["n_components"] == "3"
    assert found["n_components"] == 3
    printed = cli("gaussian", "--data", "train.csv", *options).out
    assert "It uses 3 principal components, which is all that these rows have." in printed


@pytest.mark.parametrize("command", ["gaussian", "select"])
def test_a_group_for_each_row_is_not_called_holding_out_groups(cli, command):
    table = write("train.csv")
    table.assign(name=[f"take{row}" for row in table.index]).to_csv("train.csv", index=False)
    done = cli(command, "--data", "train.csv", "--group", "name", "--method", "generative")
    assert "With random rows held out" in done.out


def test_a_sheet_applies_to_the_test_table_only_if_that_is_a_workbook_too(folder):
    table = write("test.csv")
    for name, rows in (("train.xlsx", 90), ("test.xlsx", 30)):
        with pd.ExcelWriter(name) as book:
            table[:9].to_excel(book, sheet_name="pilot", index=False)
            table[:rows].to_excel(book, sheet_name="main", index=False)
    for test, rows in (("test.csv", 90), ("test.xlsx", 30), (table[:60], 60)):
        result = run_gaussian(data="train.xlsx", sheet="main", test_data=test, method="generative")
        assert result.test_rows == rows


@pytest.mark.parametrize(
    ("run", "options"),
    [
        (run_gaussian, {"space": "kpca", "scale": "whiten", "n_components": 4, "folds": 2}),
        (run_gaussian, {"space": "pca", "test_data": "train.csv"}),
        (run_select, {}),
    ],
)
def test_scikit_learns_pandas_output_changes_nothing(folder, run, options):
    write("train.csv")
    expected = run(data="train.csv", **options)
    with config_context(transform_output="pandas"):
        assert run(data="train.csv", **options).findings == expected.findings


def test_errors_in_python_name_keywords(folder):
    write("few.csv", rows=9)
    with pytest.raises(InputError, match="raise `shrinkage`"):
        run_gaussian(data="few.csv", shrinkage=0)
    with pytest.raises(InputError, match="`max_iter` has no effect with `method='generative'`"):
        run_select(data="few.csv", max_iter=5)
