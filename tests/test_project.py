"""The project's own files, and the three doors."""

import json
import tomllib

import pytest
import yaml

import accentsep
from accentsep.api import read_config, validate
from accentsep.commands import find_commands
from tests.support import MLFLOW, PROJECT, all_runs, assert_stores_agree, call, course

COMMANDS = find_commands()
EXPERIMENTS = sorted((PROJECT / "experiments").glob("*.toml"))


def test_conda_yaml_lists_what_pyproject_does():
    project = tomllib.loads((PROJECT / "pyproject.toml").read_text())["project"]
    conda = yaml.safe_load((PROJECT / "conda.yaml").read_text())
    extras = project["optional-dependencies"]
    python, _, pip = conda["dependencies"]
    added = extras["audio"] + extras["encoders"][1:] + extras["dask"]
    assert pip["pip"] == project["dependencies"] + added
    assert python == f"python={project['requires-python'].removeprefix('>=')}"
    assert conda["channels"] == ["conda-forge"]


def test_every_job_has_an_entry_point_and_a_function():
    points = yaml.safe_load((PROJECT / "MLproject").read_text())["entry_points"]
    jobs = {name: name for name in COMMANDS if name != "ui"} | {"main": "analyze"}
    assert points == {
        point: {"command": f"python -m accentsep {job}"} for point, job in jobs.items()
    }
    for name, function in COMMANDS.items():
        assert getattr(accentsep, f"run_{name}") is function


@pytest.mark.parametrize("path", EXPERIMENTS, ids=lambda path: path.name)
def test_an_experiment_file_loads_and_shows_its_command(path):
    text = path.read_text(encoding="utf-8")
    command = tomllib.loads(text)["command"]
    assert "seed" in validate(COMMANDS[command], read_config(COMMANDS[command], path))
    assert f"accentsep {command} --config experiments/{path.name}" in text


def test_three_doors_give_one_result_and_mlflow_run_resumes(cli, client, table):
    def mlflow_run(n_trials):
        options = {"data": "table.csv", "study": "s", "gamma_range": "1e-3,0.1", "json": "true"}
        words = [f"-P{name}={value}" for name, value in {**options, "n_trials": n_trials}.items()]
        done = call([*MLFLOW, "run", PROJECT, "-e", "search", "--env-manager", "local", *words])
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    first, second = mlflow_run(2), mlflow_run(5)
    assert first["run_id"] == second["run_id"]
    assert_stores_agree(client, second, 5)
    assert {run.info.status for run in all_runs(client)} == {"FINISHED"}
    command = cli("search", "--data", table, "--gamma-range", 0.001, 0.1, "--n-trials", 5, "--json")
    function = accentsep.run_search(data=table, study="p", gamma_range=(0.001, 0.1), n_trials=5)
    assert course(second) == course(command.json) == course(function)
