"""MLflow's UI in Chromium, used as a person would."""

import json
import os
import shutil
import socket
import subprocess
from contextlib import chdir

import psutil
import pytest
from playwright.sync_api import expect, sync_playwright

import accentsep
from accentsep.tracking import links
from accentsep.tracking.store import Store
from tests.support import (
    ACCENTSEP,
    MLFLOW,
    QUICK,
    all_runs,
    background,
    blobs,
    environment,
    free_port,
    listening,
    open_study,
    wait_until,
)

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture(scope="module")
def crowded(tmp_path_factory, empty_database):
    """A folder in which study `s` lies under more than 100 newer and better runs."""
    place = tmp_path_factory.mktemp("crowded")
    shutil.copy(empty_database, place)
    with chdir(place):
        blobs(spread=1.6).to_csv("table.csv", index=False)
        quick = {"folds": 2, "sampler": "random", "blend": 1, "workers": 1}
        study = accentsep.run_search(data="table.csv", study="s", n_trials=6, **quick)
        for seed in (1, 2):
            accentsep.run_search(
                data=blobs(spread=0.3), space="raw", n_trials=47, seed=seed, **quick
            )
        assert len(all_runs(Store().client)) > 100
    return place, study


def open_page(browser, url):
    page, own = browser.new_page(viewport={"width": 2000, "height": 1000}), url.partition("#")[0]
    page.set_default_timeout(60_000)
    page.route(lambda url: not url.startswith(own) or "/assistant/" in url, lambda r: r.abort())
    page.goto(url)
    return page


def assert_shows_the_trials(page, study):
    """Its own and no others, best first, with their scores and what was searched."""
    trials = study.table.sort_values("cv_brier")
    expect(page.get_by_text(f"{len(trials)} matching runs")).to_be_visible()
    for row, trial in enumerate(trials.itertuples()):
        cells = page.locator(f'[row-index="{row}"]')
        expect(cells.get_by_role("link")).to_contain_text(f"trial {trial.trial} of {study.study}:")
        expect(cells.locator('[col-id="params.`covariance`"]')).to_have_text(trial.covariance)
        error = cells.locator('[col-id="metrics.`cv_error`"]').text_content()
        assert float(error) == pytest.approx(trial.cv_error)
    for name in ("cv_brier", "space", "scale", "gamma", "n_components", "ridge"):
        expect(page.locator(f'.ag-header-cell[col-id$="`{name}`"]')).to_be_visible()


def test_a_study_s_link_on_the_default_port_leads_to_its_trials_and_plots(
    browser, crowded, monkeypatch
):
    place, study = crowded
    if not links.free(links.DEFAULT_PORT):
        pytest.skip("another program has the default port")
    assert study.findings[-2:] == [
        "To compare its trials in MLflow, run: accentsep ui --study s",
        f"and open {study.url}",
    ]
    command = [*ACCENTSEP, "ui", "--study", "s", "--json"]
    with background(command, stdout=subprocess.PIPE, cwd=place) as ui:
        assert json.loads(ui.stdout.readline())["url"] == study.url
        with open_page(browser, study.url) as page:
            assert_shows_the_trials(page, study)
            page.locator(".ag-header-select-all input:visible").first.check()
            page.get_by_text("Compare", exact=True).click()
            expect(page.get_by_text("Comparing 6 Runs")).to_be_visible()
            axes = page.locator(".parcoords .axis-title")
            expect(axes).to_have_count(4)
            assert {*axes.all_text_contents()} == {"gamma", "basis", "covariance", "cv_error"}

            page.goto(f"{study.url.partition('?')[0]}/{study.run_id}")
            best = page.get_by_role("link", name="Open the best trial")
            best.evaluate("a => a.target = '_self'")
            best.click()
            page.wait_for_url(f"**/{study.best_run_id}*")
            page.get_by_role("tab", name="Artifacts").click()
            page.get_by_text("projection.png").first.click()
            page.wait_for_function(
                "[...document.images].some(i => i.src.startsWith('blob:') && i.naturalWidth > 550)"
            )
        monkeypatch.chdir(place)
        again = accentsep.run_ui(study="s")
        assert (again.url, again.server_pid) == (study.url, None)
        ui.terminate()
        assert ui.wait(30) == 0
    wait_until(lambda: links.free(links.DEFAULT_PORT), 30)


def test_a_study_s_link_on_a_tracking_server(browser, crowded, table, monkeypatch):
    (place, _), port = crowded, free_port()
    options = ["--host", "127.0.0.1", "--port", port, "--workers", 1]
    light, server = (
        environment(MLFLOW_SERVER_ENABLE_JOB_EXECUTION="false"),
        f"http://127.0.0.1:{port}",
    )
    with background([*MLFLOW, "server", *options], env=light, cwd=place):
        wait_until(lambda: listening(port))
        with chdir(place):  # for the folder's own commands, it is a UI on another port
            assert accentsep.run_ui(study="s").url.startswith(f"{server}/#")
        monkeypatch.setenv("MLFLOW_TRACKING_URI", server.replace("//", "//me:hush@"))
        study = accentsep.run_search(data=table, study="it's `r`", n_trials=5, sampler="random")
        assert study.url.startswith(f"{server}/#")
        assert study.findings[-1].endswith(study.url)
        with open_page(browser, study.url) as page:
            assert_shows_the_trials(page, study)
            trial = open_study(study.study, study.storage).trials[3]
            page.goto(trial.user_attrs["run_url"])
            expect(page.get_by_role("heading", name=f"trial 3 of {study.study}")).to_be_visible()


def test_no_link_is_given_while_something_else_has_the_port(cli, table, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as other:
        monkeypatch.setattr(links, "DEFAULT_PORT", other.getsockname()[1])
        study = accentsep.run_search(data=table, study="a b", n_trials=1)
    assert study.url is None
    assert study.findings[-1].endswith("run: accentsep ui --study 'a b'")
    assert "run_url" not in open_study("a b", study.storage).trials[0].user_attrs
    assert "no study here: 'c'" in cli("ui", "--study", "c").err


def test_numeric_settings_filter_and_sort_as_numbers(cli, client, table):
    study = cli("search", *QUICK, "--n-trials", 8, "--json").json
    experiment = [client.get_run(study["run_id"]).info.experiment_id]
    found = client.search_runs(experiment, "metrics.n_components > 9", order_by=["metrics.gamma"])
    gammas = [float(run.data.params["gamma"]) for run in found]
    assert len(gammas) > 1
    assert gammas == sorted(gammas)
    assert all(int(run.data.params["n_components"]) > 9 for run in found)


def test_ui_waits_for_its_server_without_posix_calls(cli, client, monkeypatch):
    """Windows has no os.waitpid for a process id. The wait ends when the server does."""
    port, popen_wait, served = free_port(), subprocess.Popen.wait, []

    def stop_then_wait(server, timeout=None):
        served.append(listening(port))
        for process in [*psutil.Process(server.pid).children(recursive=True), server]:
            process.kill()
        monkeypatch.undo()
        return popen_wait(server)

    monkeypatch.delattr(os, "waitpid")
    monkeypatch.setattr(subprocess.Popen, "wait", stop_then_wait)
    assert str(port) in cli("ui", "--port", port, "--json").json["url"]
    assert served == [True]
