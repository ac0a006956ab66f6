import base64
import re
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import pytest

import accentsep
from accentsep.commands import analyze as analysis
from accentsep.estimators.selection.analysis import RankingAnalysis
from accentsep.models.families.discriminant import LDA
from accentsep.search import nested
from tests.support import ACCENTSEP, all_runs, blobs, call, collect_garbage, environment

NAMES = ["<script>alert(1)</script>", "$x^$ \\frac", "=1+1"]


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(Path(path).read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


def test_an_interrupted_analysis_resumes_and_ends_in_an_offline_page(cli, client, monkeypatch):
    def interrupt(self):
        raise KeyboardInterrupt

    frame = blobs(NAMES, spread=2.0).rename(columns={"w": "<b>$w$"})
    frame.to_csv("my <table>.csv", index=False)
    command = ["analyze", "--data", "my <table>.csv", "--n-trials", 2, "--output", "a/r.html"]
    with monkeypatch.context() as patch:
        patch.setattr(RankingAnalysis, "run", interrupt)
        assert cli(*command).code == 130
    before = {run.info.run_id: run.info.status for run in all_runs(client)}
    assert sorted(before.values()) == ["FINISHED"] * 7 + ["KILLED"]

    result = cli(*command, "--json").json
    runs = {run.info.run_id: run.info.status for run in all_runs(client)}
    assert set(runs.values()) == {"FINISHED"}
    assert set(before) <= {result["run_id"], *result["runs"].values()}
    assert len(runs) == 1 + len(result["runs"]) + 2

    page = Page(result["report"])
    assert all(text in page.text for text in [*NAMES, "<b>$w$", *result["findings"]])
    assert page.text.index(result["answer"][-1]) < page.text.index(result["next_steps"][0])
    assert page.text.index(result["next_steps"][-1]) < page.text.index("The data")
    assert "accentsep analyze --data 'my <table>.csv' --n-trials 2" in page.text
    assert not {tag for tag, _ in page.tags} & {"script", "b", "link"}
    images = [attributes["src"] for tag, attributes in page.tags if tag == "img"]
    assert len(images) > 8
    for source in images:
        drawing = base64.b64decode(source.removeprefix("data:image/svg+xml;base64,"))
        assert not ElementTree.fromstring(drawing).findall(".//{*}script")
    links = " ".join(attributes["href"] for tag, attributes in page.tags if tag == "a")
    assert set(re.findall(r"(?:runs/|viewStateShareKey=)(\w+)", links)) == set(
        result["runs"].values()
    )
    accuracy = result["scores"]["groups"]["accentsep"]["accuracy"]
    assert f"Unseen speakers: expect {accuracy:.1%}" in page.text

    assert cli(*command, "--json").json == result
    assert len(all_runs(client)) == len(runs)


def test_a_table_that_cannot_be_split_is_refused_before_any_run(client):
    frame = blobs().drop(columns="speaker").iloc[:49]
    with pytest.raises(accentsep.InputError, match="class 'c' has 1 distinct row"):
        accentsep.run_analyze(data=frame)
    assert not all_runs(client)


def test_a_stage_that_the_table_is_too_small_for_is_left_out_with_its_reason(client):
    frame = blobs(["a", "b"], rows=4).assign(speaker=lambda rows: rows["label"] + "'s only voice")
    result = accentsep.run_analyze(data=frame, n_trials=1)
    assert "Feature ranking was left out: a training fold holds only" in Page(result.report).text
    assert "ranking" not in result.runs
    assert result.scores["groups"]["accentsep"]["accuracy"] == 0
    assert {run.info.status for run in all_runs(client)} == {"FINISHED"}


@pytest.fixture
def analyze(cli, monkeypatch):
    """`analyze` on a tiny table with one baseline and three stages, so that it takes seconds."""
    plan, kept = analysis._plan, ("ranking", "search", "evaluate")
    monkeypatch.setattr(analysis, "_plan", lambda *of: [s for s in plan(*of) if s.name in kept])
    monkeypatch.setattr(nested, "families", lambda: {"lda": LDA})
    blobs(["a", "b"], rows=3).iloc[:, [0, 1, 5]].to_csv("tiny.csv", index=False)
    return lambda *options: cli("analyze", "--data", "tiny.csv", "--json", *options)


def trial_count(client, result):
    parents = [run.data.tags.get("mlflow.parentRunId") for run in all_runs(client)]
    return parents.count(result["runs"]["search"])


def test_a_report_matches_its_own_trials_and_experiment(analyze, cli, client):
    longer, shorter = analyze("--n-trials", 3).json, analyze("--n-trials", 2).json
    assert (trial_count(client, longer), trial_count(client, shorter)) == (3, 2)
    assert "best of 2 trials" in Page(shorter["report"]).text

    other = analyze("--n-trials", 2, "--experiment", "other").json
    assert other["report"] != shorter["report"]
    own = client.get_experiment_by_name("other").experiment_id
    for run_id in (other["run_id"], *other["runs"].values()):
        assert client.get_run(run_id).info.experiment_id == own

    assert (
        cli("search", "--data", "tiny.csv", "--study", shorter["study"], "--n-trials", 4).code == 0
    )
    again = analyze("--n-trials", 2).json
    assert (again["run_id"], trial_count(client, again)) == (shorter["run_id"], 2)


def test_an_analysis_whose_study_was_deleted_searches_anew(analyze, client, folder):
    result = first = analyze("--n-trials", 1).json
    for key, collected in [("study", False), ("study", True), ("only trial", False)]:
        parent = result["runs"]["search"]
        best = client.get_run(parent).data.tags["accentsep.best_run_id"]
        client.delete_run(parent if key == "study" else best)
        if collected:
            collect_garbage(folder)
        result = analyze("--n-trials", 1).json
        assert result["runs"]["search"] != parent
        assert result["runs"] | {"search": ""} == first["runs"] | {"search": ""}
        assert client.get_run(first["run_id"]).info.status == "FINISHED"


def test_the_report_replaces_only_a_report(analyze, client, folder, monkeypatch):
    monkeypatch.setenv("HOME", str(folder))
    (folder / "mine.html").write_text("<!doctype html>\n<p>My own page")
    (folder / "paper-files").mkdir()
    (folder / "paper-files/classes-map.svg").write_text("My own figure")
    for name in ("mine.html", "mlflow.db", "~/tiny.csv", "paper.html"):
        assert analyze("--n-trials", 1, f"--output={name}").code == 2
    assert "My own page" in (folder / "mine.html").read_text()
    assert (folder / "paper-files/classes-map.svg").read_text() == "My own figure"
    assert not all_runs(client)
    first = analyze("--n-trials", 1, "--output=~/r.html").json
    files = Path(first["files"])
    assert (first["report"], files) == (str(folder / "r.html"), folder / "r-files")
    (files / "notes.txt").write_text("My own notes")
    assert (files / "evaluate-roc.pdf").exists()
    blobs(rows=3).iloc[:, [0, 1, 5]].to_csv("tiny.csv", index=False)
    assert analyze("--n-trials", 1, "--output=~/r.html").json["report"] == first["report"]
    assert (files / "notes.txt").exists()
    assert not [*files.glob("evaluate-roc.*")]  # three classes have none


def test_mlflow_run_gets_a_summary_of_an_analysis_that_it_resumes(analyze, client, monkeypatch):
    results, launched = [], []
    monkeypatch.setenv("MLFLOW_EXPERIMENT_ID", "0")
    for _ in range(2):
        launched.append(client.create_run("0").info.run_id)
        monkeypatch.setenv("MLFLOW_RUN_ID", launched[-1])
        results.append(analyze("--n-trials", 1).json)
    assert results[0] == results[1]
    assert results[0]["run_id"] == launched[0]
    assert client.get_run(launched[1]).info.run_name == "resumed analysis of tiny.csv"
    assert {run.info.experiment_id for run in all_runs(client)} == {"0"}


def test_ipa_labels_print_where_the_code_page_is_cp1252(folder):
    """As on Windows, when the output goes to a file."""
    blobs(["æ", "ʊ"], rows=3).iloc[:, [0, 1, 5]].to_csv("ʃ.csv", index=False)
    windows = environment(PYTHONIOENCODING="cp1252", PYTHONWARNDEFAULTENCODING="1")
    command = [*ACCENTSEP, "analyze", "--data", "ʃ.csv", "--n-trials", 1]
    done = call(command, env=windows, encoding="cp1252")
    assert done.returncode == 0, done.stderr
    assert "ʊ" in Page(*folder.glob("mlruns/reports/*.html")).text
    by_locale = set(re.findall(r"accentsep/([\w/]+)\.py:\d+: EncodingWarning", done.stderr))
    assert by_locale <= {"runtime/memory"}  # it reads a number, and only on Linux
