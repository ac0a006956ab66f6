"""MLflow's UI in Chromium, used as a person would."""

import json
import os
import shutil
import subprocess

import psutil
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support import ACCENTSEP, QUICK, background, free_port, listening, wait_until

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


@pytest.fixture
def page():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET)
        page = browser.new_page(viewport={"width": 1700, "height": 1000})
        page.set_default_timeout(60_000)
        expect.set_options(timeout=60_000)
        yield page


def test_compare_a_study_s_trials_and_open_a_plot(cli, client, table, page):
    study = cli(
        "search", *QUICK, "--study", "s", "--n-trials", 6, "--sampler", "random", "--json"
    ).json
    port = free_port()
    own = f"http://127.0.0.1:{port}/"
    page.route(lambda url: not url.startswith(own) or "/assistant/" in url, lambda r: r.abort())
    with background([*ACCENTSEP, "ui", "--port", port, "--json"], stdout=subprocess.PIPE) as ui:
        url = json.loads(ui.stdout.readline())["url"]
        page.goto(url)
        expect(page.get_by_role("link", name="study s")).to_be_visible()
        page.locator('[row-index="0"] [col-id*="Run Name"] button').first.click()
        for row in range(1, 7):
            page.locator(f'[row-index="{row}"] .ag-selection-checkbox input').check()
        page.get_by_text("Compare", exact=True).click()
        expect(page.get_by_text("Comparing 6 Runs")).to_be_visible()
        axes = page.locator(".parcoords .axis-title")
        expect(axes).to_have_count(4)
        assert set(axes.all_text_contents()) == {"gamma", "n_components", "covariance", "cv_error"}

        page.goto(f"{url.partition('?')[0]}/{study['run_id']}")
        page.get_by_role("link", name="Open the best trial").evaluate("a => a.target = '_self'")
        page.get_by_role("link", name="Open the best trial").click()
        page.wait_for_url(f"**/{study['best_run_id']}*")
        page.get_by_role("tab", name="Artifacts").click()
        page.get_by_text("projection.png").first.click()
        page.wait_for_function(
            "[...document.images].some(i => i.src.startsWith('blob:') && i.naturalWidth > 550)"
        )
        ui.terminate()
        assert ui.wait(30) == 0
    wait_until(lambda: not listening(port), 30)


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

    cli("pca")
    monkeypatch.delattr(os, "waitpid")
    monkeypatch.setattr(subprocess.Popen, "wait", stop_then_wait)
    assert str(port) in cli("ui", "--port", port, "--json").json["url"]
    assert served == [True]
