"""Damaged, foreign and shared places for studies and weights."""

import os
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest

from tests.support import (
    QUICK,
    all_runs,
    assert_stores_agree,
    background,
    course,
    environment,
    free_port,
    listening,
    open_study,
    wait_until,
)

SEARCH = ["search", *QUICK, "--json", "--study"]


def last_line(refused):
    assert refused.code == 2
    return refused.err.splitlines()[-1]


def test_empty_and_cut_off_weights_are_named(cli, client, table):
    best = cli(*SEARCH, "s", "--n-trials", 1).json["best_run_id"]
    (logged,) = Path("mlruns").rglob(f"{best}/artifacts/weights.npz")
    for damaged in (logged.read_bytes()[: logged.stat().st_size // 2], b""):
        logged.write_bytes(damaged)
        Path("mine.npz").write_bytes(damaged)
        assert "mine.npz is empty, cut off" in last_line(cli("predict", "--model", "mine.npz"))
        refused = last_line(cli("predict", "--model", best, "--data", table))
        assert "weights.npz" in refused
        assert best in refused


def test_a_damaged_journal_is_named_and_other_studies_are_unharmed(cli, folder, table):
    for name in ("good", "bad"):
        cli(*SEARCH, name, "--n-trials", 1)
    journal = folder / "mlruns/studies/bad.journal"
    first, *rest = journal.read_bytes().splitlines(keepends=True)
    for line in (b"not JSON\n", b"\xff\x00\n", b'{"op_code":4}\n', b"[]\n"):
        journal.write_bytes(damaged := b"".join([first, line, *rest]))
        listed = cli("studies")
        assert listed.out.startswith("good: 1 of 1 trials")
        assert "bad.journal is damaged" in listed.out
        assert "bad.journal is damaged" in last_line(cli(*SEARCH, "bad"))
        assert journal.read_bytes() == damaged


def test_a_journal_cut_in_half_is_restored_from_mlflow(cli, client, folder, table):
    whole = cli(*SEARCH, "s", "--n-trials", 10).json
    expected, journal = course(whole), folder / "mlruns/studies/s.journal"
    journal.write_bytes(journal.read_bytes()[: journal.stat().st_size // 2])
    assert "s.journal" in last_line(cli("predict", "--model", "s", "--data", table))
    resumed = cli(*SEARCH, "s", "--n-trials", 10)
    assert "s.journal lacked" in resumed.err
    assert course(resumed.json) == expected
    assert_stores_agree(client, resumed.json, 10)


@pytest.mark.parametrize("command", [SEARCH[:-1], [*SEARCH, "s"], ["studies"]])
def test_mlflow_s_database_is_refused_as_a_study_storage(cli, client, table, command):
    assert "database of MLflow" in last_line(cli(*command, "--storage", "sqlite:///mlflow.db"))
    with closing(sqlite3.connect("mlflow.db")) as database:
        assert not database.execute("SELECT 1 FROM sqlite_master WHERE name = 'trials'").fetchall()
    assert not all_runs(client)


def test_another_program_s_running_trial_is_left_alone(cli, table):
    first = cli(*SEARCH, "s", "--n-trials", 1).json
    theirs = open_study("s", first["storage"]).ask()
    assert cli(*SEARCH, "s", "--n-trials", 3).json["finished_trials"] == 3
    assert open_study("s", first["storage"]).trials[theirs.number].state.name == "RUNNING"


def test_a_study_is_stored_where_links_are_forbidden_as_on_windows(cli, client, table, monkeypatch):
    def forbidden(*arguments, **options):
        raise OSError(22, "A required privilege is not held by the client")

    monkeypatch.setattr(os, "symlink", forbidden)
    assert_stores_agree(client, cli(*SEARCH, "s", "--n-trials", 2).json, 2)


def test_a_dask_scheduler_without_accentsep_is_named(cli, client, folder, table):
    pytest.importorskip("distributed", reason="the extra `dask` is not installed")
    hidden, port = folder / "hidden", free_port()
    hidden.mkdir()
    (hidden / "accentsep.py").write_text("raise ModuleNotFoundError('accentsep')")
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    scheduler = [sys.executable, "-m", "dask", "scheduler", "--port", port, *local]
    with background(scheduler, env=environment(PYTHONPATH=str(hidden))):
        wait_until(lambda: listening(port))
        refused = cli(*SEARCH, "s", "--scheduler", f"tcp://127.0.0.1:{port}")
    assert "scheduler at tcp://127.0.0.1" in last_line(refused)
    assert "lacks accentsep" in last_line(refused)
    assert not all_runs(client)
