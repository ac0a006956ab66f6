"""Tracking servers and databases, real or misbehaving, on loopback."""

import hashlib
import os
import shutil
import sqlite3
import threading
import time
import traceback
import urllib.error
import urllib.request
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest
from mlflow import MlflowClient

import accentsep
from tests.support import MLFLOW, QUICK, background, environment, free_port, listening, wait_until

SEARCH = ["search", *QUICK, "--study", "s", "--json", "--n-trials"]


@pytest.fixture(scope="module")
def server(tmp_path_factory, empty_database):
    place, port = tmp_path_factory.mktemp("server"), free_port()
    shutil.copy(empty_database, place)
    options = ["--host", "127.0.0.1", "--port", port, "--workers", 1, "--enable-workspaces"]
    light = environment(MLFLOW_SERVER_ENABLE_JOB_EXECUTION="false")
    with background([*MLFLOW, "server", *options], env=light, cwd=place):
        wait_until(lambda: listening(port))
        yield f"http://127.0.0.1:{port}"


@contextmanager
def gateway(server, refusal):
    """Passes requests on to `server`, unless `refusal(path)` gives a status to answer with."""

    class Handler(BaseHTTPRequestHandler):
        def answer(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, content = refusal(self.path), b"refused"
            if not status:
                kind = {"Content-Type": self.headers.get("Content-Type", "application/json")}
                request = urllib.request.Request(
                    server + self.path, body, kind, method=self.command
                )
                try:
                    response = urllib.request.urlopen(request)
                except urllib.error.HTTPError as error:
                    response = error
                with response:
                    status, content = response.status, response.read()
            self.send_response(status)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

        do_GET = do_POST = do_PUT = do_PATCH = answer

        def log_message(self, *words):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{proxy.server_port}"
        proxy.shutdown()


@pytest.fixture
def clock(monkeypatch):
    """The seconds that the command has slept for, which here take no time."""
    clock = SimpleNamespace(slept=0)

    def sleep(seconds, real=time.sleep):
        if threading.current_thread() is threading.main_thread():
            clock.slept += seconds
        else:
            real(seconds)

    monkeypatch.setattr(time, "sleep", sleep)
    return clock


def test_a_server_that_is_busy_for_ten_seconds_is_waited_for(cli, server, clock, monkeypatch):
    with gateway(server, lambda path: "log-batch" in path and clock.slept < 10 and 429) as uri:
        monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
        result = cli("pca", "--json").json
    assert clock.slept >= 10
    assert MlflowClient(server).get_run(result["run_id"]).info.status == "FINISHED"


def test_a_result_that_cannot_be_logged_is_still_given(cli, server, clock, monkeypatch):
    with gateway(server, lambda path: "runs/" in path and 503) as uri:
        monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
        done = cli("pca", "--json")
    assert done.json["explained_variance_ratio"]
    assert not done.json["run_id"]
    assert "computed but not logged" in done.err
    assert "503" in done.err


def test_a_refused_login_names_the_variables_to_set(cli, monkeypatch):
    with gateway("", lambda path: 401) as uri:
        monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
        line = cli("pca").err.splitlines()[-1]
    assert "401" in line
    assert "MLFLOW_TRACKING_TOKEN" in line
    assert "writable" not in line


def test_mlflow_s_own_remedies_are_passed_on_whole(cli, folder, monkeypatch):
    with closing(sqlite3.connect("mlflow.db")) as connection, connection:
        connection.execute("UPDATE alembic_version SET version_num = 'other'")
    schema = cli("pca").err.splitlines()[-1]
    monkeypatch.setenv("MLFLOW_TRACKING_URI", (folder / "old").as_uri())
    files = cli("pca").err.splitlines()[-1]
    assert "mlflow db upgrade" in schema
    assert "MLFLOW_ALLOW_FILE_STORE" in files
    assert "writable" not in schema + files


@pytest.mark.parametrize(
    ("uri", "cause"),
    [
        ("http://me:hush@127.0.0.1:{}", "Connection refused"),
        ("postgresql+pg8000://me:hush@127.0.0.1:{}/db", "install that driver"),
        ("postgresql+psycopg2://me:hush/hush@127.0.0.1:{}/db", "Connection refused"),
        ("postgresql+psycopg2://127.0.0.1:{}/db?sslpassword=hush", "Connection refused"),
    ],
)
def test_python_hears_at_once_of_a_store_that_is_down(folder, clock, monkeypatch, uri, cause):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri.format(free_port()))
    before = dict(os.environ)
    with pytest.raises(accentsep.StoreError, match=cause) as caught:
        accentsep.run_pca()
    assert clock.slept < 5
    assert "hush" not in "".join(traceback.format_exception(caught.value))
    assert os.environ == before


def test_localhost_and_127_0_0_1_are_one_server(cli, table, server, tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", server)
    first = cli(*SEARCH, 1).json
    monkeypatch.setenv("MLFLOW_TRACKING_URI", server.replace("127.0.0.1", "localhost"))
    assert cli(*SEARCH, 2).json["run_id"] == first["run_id"]

    (home,) = (tmp_path / "user-data/accentsep").iterdir()
    home.rename(home.with_name(released_key(server.replace("127.0.0.1", "localhost"))))
    monkeypatch.setenv("MLFLOW_TRACKING_URI", server)
    assert cli(*SEARCH, 3).json["run_id"] == first["run_id"]


def released_key(uri):
    return hashlib.sha256(uri.encode()).hexdigest()[:12]


def test_each_workspace_has_its_own_studies(cli, table, server, tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", server)
    results = {}
    for name in ("one", "two"):
        MlflowClient(server).create_workspace(name)
        monkeypatch.setenv("MLFLOW_WORKSPACE", name)
        results[name] = cli(*SEARCH, 1).json
    assert results["one"]["run_id"] != results["two"]["run_id"]

    # Version 0.1.0 kept a workspace's studies in the server's own folder.
    studies = Path(results["two"]["storage"]).parent
    studies.rename(tmp_path / "user-data/accentsep" / released_key(server) / "studies")
    shutil.rmtree(studies.parent)
    (listed,) = cli("studies", "--json").json["studies"]
    assert listed["run_id"] == cli(*SEARCH, 2).json["run_id"] == results["two"]["run_id"]
