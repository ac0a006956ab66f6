"""A study resumes from what it stored, whatever the command leaves out."""

import shutil

import pytest

import accentsep
from accentsep.models import gaussian_ranges
from accentsep.models.families import gaussian
from accentsep.models.parameters import log_range
from accentsep.search import definition
from tests.support import QUICK, blobs, course


def test_the_name_alone_resumes_a_study_even_in_a_moved_folder(cli, folder, table, monkeypatch):
    options = [*QUICK, "--drop", "z", "--positive", "a", "--split", "rows", "--seed", 7, "--json"]
    options += ["--objective", "log_loss", "--gamma-range", 0.01, 1, "--covariance", "common"]
    whole = cli("search", *options, "--study", "whole", "--n-trials", 14).json
    expected = course(whole)
    cli("search", *options, "--study", "s", "--n-trials", 14, "--timeout", 1e-6)
    monkeypatch.chdir(shutil.move(folder, folder.with_name("moved")))
    assert course(cli("search", "--study", "s", "--json").json) == expected


def test_changed_defaults_and_new_parameters_do_not_strand_a_study(cli, table, monkeypatch):
    command = ["search", "--data", table, "--method", "generative", "--json", "--study"]
    whole = cli(*command, "whole", "--n-trials", 13).json
    cli(*command, "s", "--n-trials", 4)
    before = gaussian.GAUSSIAN.parameters
    monkeypatch.setattr(gaussian_ranges, "GAMMA_FACTORS", (0.1, 9.0))
    monkeypatch.setattr(gaussian_ranges, "MOST_COMPONENTS", 9)
    monkeypatch.setattr(
        gaussian.GAUSSIAN, "parameters", lambda r: [*before(r), log_range("new", 1, 2)]
    )
    monkeypatch.setitem(definition.DEFAULTS, "objective", "log_loss")
    monkeypatch.setitem(definition.DEFAULTS, "folds", 2)
    assert course(cli(*command, "s", "--n-trials", 13).json) == course(whole)
    assert "new" in cli(*command, "later", "--n-trials", 1).json["best_params"]


def test_trial_records_survive_added_and_missing_fields(cli, folder, table):
    first = cli("search", *QUICK, "--study", "s", "--n-trials", 2, "--json").json
    journal = folder / "mlruns/studies/s.journal"
    assert '"worker_died":false' in journal.read_text()
    journal.write_text(journal.read_text().replace('"worker_died":false', '"added_later":1'))
    assert cli("search", "--study", "s", "--json").json == first


def test_a_table_from_memory_must_be_given_again(folder):
    accentsep.run_search(data=blobs(), study="s", n_trials=1, drop="z")
    with pytest.raises(accentsep.InputError, match=r"began with the DataFrame.*`data`"):
        accentsep.run_search(study="s", n_trials=2)
    assert accentsep.run_search(data=blobs(), study="s", n_trials=2).finished_trials == 2


@pytest.mark.parametrize("space", [["--space", "pca"], ["--gamma", 1e-30]], ids=["columns", "rank"])
def test_a_study_reports_the_components_that_were_fitted(cli, client, table, space):
    command = ["search", *QUICK, *space, "--n-components", 50, "--n-trials", 1]
    result = cli(*command, "--json").json
    run = client.get_run(result["best_run_id"])
    assert result["best_params"]["n_components"] == run.data.metrics["n_components"] == 4
    assert run.data.params["n_components"] == "4"
    assert "4 components" in run.info.run_name
    assert "50" not in cli(*command).out.partition("\n")[0].replace("1e-30", "")
