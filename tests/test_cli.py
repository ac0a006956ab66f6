import os
import re
import sys

import pytest
from mlflow.environment_variables import MLFLOW_DISABLE_TELEMETRY

from accentsep.api import option_types
from accentsep.commands import find_commands
from accentsep.runtime.environment import mlflow_settings
from tests.support import all_runs, blobs, call


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ("pca --data absent.csv", "absent.csv"),
        ("gaussian --data table.csv --label nope", "nope"),
        ("search --data one.csv", "class"),
        ("search --n-trials 0", "--n-trials cannot be '0'"),
        ("search --covariance round", "'basic'"),
        ("search --gamma nan", "--gamma"),
        ("search --gamma-range 1", "--gamma-range needs another value"),
        ("search --gamma-range 1 0.1", "lower bound first"),
        ("search --space raw --gamma 1", "--gamma has no effect with --space raw"),
        ("search --space raw --projection unit", "--projection has no effect"),
        ("search --method generative --penalty 5", "--penalty has no effect"),
        ("evaluate --space raw --projection unit", "--projection has no effect"),
        ("evaluate --method generative --penalty 5", "--penalty has no effect"),
        ("search --models svm --covariance common", "--covariance has no effect on svm"),
        ("search --models forrest", "--models cannot be 'forrest'"),
        ("search --objective components --shrinkage 0.1", "--shrinkage has no effect"),
        ("search --data table.csv --group none --split groups", "--group"),
        ("search --data table.csv --split rows --folds 25", "class 'a' has 24 distinct rows"),
        ("search --data table.csv --storage nonsense", "nonsense"),
        ("search --n-trails 3", "Did you mean --n-trials?"),
        ("search table.csv", "--data PATH"),
        ("search --config absent.toml", "absent.toml"),
        ("analyze --data table.csv --output table.csv/report.html", "table.csv"),
        ("predict", "predict needs --model"),
        ("predict --model nope", "'nope'"),
        ("predict --model models:/nope/1", "models:/nope/1"),
        ("serach", "Unknown command"),
    ],
)
def test_bad_input_exits_2_with_one_line_and_no_run(cli, client, table, arguments, named):
    blobs(classes=["only"]).to_csv("one.csv", index=False)
    refused = cli(*arguments.split())
    (line,) = [line for line in refused.err.splitlines() if not line.startswith("Read ")]
    assert (refused.code, refused.out) == (2, "")
    assert named in line
    assert not all_runs(client, view=3)


def test_a_folder_that_cannot_be_written_is_named(cli, folder, table):
    (folder / "mlruns").write_text("a file stands in the way, even of root")
    refused = cli("pca", "--data", table)
    assert refused.code == 2
    assert "writable" in refused.err.splitlines()[-1]


def test_a_config_file_may_give_an_option_that_is_needed(cli, folder):
    (folder / "job.toml").write_text('model = "from the file"')
    assert "'from the file'" in cli("predict", "--config", "job.toml").err


def test_flags_win_over_the_config_file(cli, folder, table):
    (folder / "job.toml").write_text('data = "table.csv"\ndrop = ["w"]\npositive = "a"')
    stored = cli("describe", "--config", "job.toml", "--json").json
    flagged = cli("describe", "--config", "job.toml", "--drop", "x", "z", "--json").json
    assert (stored["features"], flagged["features"]) == (["x", "y1", "z"], ["w", "y1"])
    assert len(flagged["classes"]) == 2


@pytest.mark.parametrize("command", find_commands())
def test_help_explains_every_option(cli, capsys, command):
    with pytest.raises(SystemExit):
        cli(command, "--help")
    text = capsys.readouterr().out
    lines = {line.partition(":")[0]: line for line in text.split("\n  ")}
    for name in option_types(find_commands()[command]).keys() - {"cv", "rivals"}:  # Python objects
        (line,) = [lines[key] for key in lines if f"--{name.replace('_', '-')}" in key.split()]
        assert re.match(r"[^:]*: [^\[]{8}", line), line


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["search", "--help"], {"mlflow", "sklearn", "numba", "numpy"}),
        (["search", "--n-trails", "3"], {"mlflow", "sklearn", "numba", "numpy"}),
        (["describe"], {"mlflow", "numba", "sklearn"}),
    ],
)
def test_light_commands_import_no_heavy_library(folder, arguments, unwanted):
    done = call([sys.executable, "-X", "importtime", "-m", "accentsep", *arguments])
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "pydantic" in imported
    assert not imported & unwanted


def test_output_on_the_demo_table_says_that_it_is_synthesised(cli, client):
    assert "--data uci-accent" in cli("pca").out
    result = cli("search", "--n-trials", 1, "--method", "generative", "--json").json
    assert "synthesised" in result["notice"].lower()
    assert all("synthesised" in r.data.tags["accentsep.notice"].lower() for r in all_runs(client))


@pytest.mark.parametrize(("setting", "disabled"), [("", "True"), ("false", "False")])
def test_telemetry_is_off_unless_the_user_turned_it_on(monkeypatch, setting, disabled):
    monkeypatch.delenv("MLFLOW_DISABLE_TELEMETRY")
    if setting:
        monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", setting)
    with mlflow_settings():
        assert str(MLFLOW_DISABLE_TELEMETRY.get()) == disabled
    assert os.environ.get("MLFLOW_DISABLE_TELEMETRY", "") == setting
