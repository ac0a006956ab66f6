"""Real processes, stopped at bad moments."""

import errno
import json
import signal
import subprocess

import psutil
import pytest

from accentsep.tracking import runs
from accentsep.tracking.store import Store
from tests import forking
from tests.support import (
    ACCENTSEP,
    QUICK,
    all_runs,
    assert_stores_agree,
    background,
    call,
    course,
    environment,
    free_port,
    wait_until,
)

SEARCH = ["search", *QUICK, "--study", "s", "--json", "--workers", 1]


def kill_at(owner, name, nth, *arguments):
    killed = forking.start(*arguments, kill_at=(owner, name, nth))
    assert forking.exit_code(killed) == -signal.SIGKILL


def journal_lines(folder):
    journal = folder / "mlruns/studies/s.journal"
    return journal.read_bytes().count(b"\n") if journal.exists() else 0


def test_kills_at_each_step_of_writing_lose_and_double_nothing(cli, folder, table):
    command = [*SEARCH, "--n-trials", 16]
    (folder / "mlflow.db").unlink()
    kill_at("alembic.op", "create_table", 5, *command)  # while the database is created
    kill_at("accentsep.tracking.runs", "log_files", 3, *command)  # within a trial's run
    kill_at("accentsep.search.storage:StoredStudy", "append", 4, *command)  # between the stores
    client = Store().client
    finished = {run.info.run_id for run in all_runs(client) if run.info.status == "FINISHED"}
    journal = folder / "mlruns/studies/s.journal"
    with journal.open("ab") as file:  # within Optuna's write
        file.write(b'{"op_code":4,"worker_id":"')
    journal.with_name("s.journal.lock").symlink_to(journal)

    result = cli(*command).json
    trials = assert_stores_agree(client, result, 16)
    assert len(finished) == 6
    assert finished == {trial.user_attrs["run_id"] for trial in trials[:6]}
    assert course(result) == course(cli(*command, "--study", "uninterrupted").json)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_ends_the_workers_too_and_the_study_carries_on(cli, client, folder, table, number):
    def default_interrupt():
        signal.signal(signal.SIGINT, signal.default_int_handler)

    command = [*ACCENTSEP, *SEARCH, "--n-trials", 5000]
    with background(command, stderr=subprocess.PIPE, preexec_fn=default_interrupt) as process:
        wait_until(lambda: journal_lines(folder) > 5)
        family = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(number)
        errors = process.communicate(timeout=60)[1]
    if number != signal.SIGKILL:
        assert process.returncode == 128 + number
        assert "Traceback" not in errors
        assert "RUNNING" not in {run.info.status for run in all_runs(client)}
    wait_until(lambda: not any(p.is_running() and p.status() != "zombie" for p in family), 20)
    budget = journal_lines(folder) + 2
    assert_stores_agree(client, cli(*SEARCH, "--n-trials", budget).json, budget)


def test_commands_started_together_in_an_empty_folder_harm_nothing(folder, table):
    (folder / "mlflow.db").unlink()
    outputs = [folder / f"{name}.json" for name in ("s.first", "s.second", "t")]
    processes = [
        forking.start(*SEARCH, "--n-trials", 4, "--study", file.name[0], output=file)
        for file in outputs
    ]
    assert [*map(forking.exit_code, processes)] == [0, 0, 0]
    results = [json.loads(file.read_text()) for file in outputs]
    assert results[0] | {"url": None} == results[1] | {"url": None}  # that depends on free ports
    for result in results:
        assert_stores_agree(Store().client, result, 4)


def test_a_dead_worker_is_a_failed_trial_that_is_tried_again(
    cli, client, folder, table, monkeypatch
):
    def die_once(*job, marker=folder / "died"):
        from accentsep.search.objectives import run_trial

        if not marker.exists():
            marker.touch()
            psutil.Process().kill()
        return run_trial(*job)

    monkeypatch.setattr("accentsep.search.executors.run_trial", die_once)
    first, *rest = assert_stores_agree(client, cli(*SEARCH, "--n-trials", 6).json, 6)
    assert "worker process died" in first.user_attrs["error"]
    assert [trial.params for trial in rest].count(first.params) == 1


def test_a_full_disk_stops_the_study_and_it_resumes(cli, client, table, monkeypatch):
    written, write = [], runs.Path.write_bytes

    def fill_up(path, content):
        written.append(path)
        if len(written) > 7:
            raise OSError(errno.ENOSPC, "No space left on device")
        return write(path, content)

    with monkeypatch.context() as patch:
        patch.setattr(runs.Path, "write_bytes", fill_up)
        stopped = cli(*SEARCH, "--n-trials", 5)
    assert stopped.code == 2
    assert "No space left on device" in stopped.err.splitlines()[-1]
    assert_stores_agree(client, cli(*SEARCH, "--n-trials", 5).json, 5)


def test_a_server_that_is_down_is_reported_in_one_line(folder, table):
    uri = f"http://me:secret@127.0.0.1:{free_port()}"
    stopped = call([*ACCENTSEP, *SEARCH], env=environment(MLFLOW_TRACKING_URI=uri))
    assert stopped.returncode == 2
    assert "Connection refused" in stopped.stderr.splitlines()[-1]
    assert "secret" not in stopped.stderr
    assert "Traceback" not in stopped.stderr
