import base64
import io
import re
from html.parser import HTMLParser
from pathlib import Path

import pytest
from PIL import Image

import accentsep
from accentsep.estimators.selection.analysis import RankingAnalysis
from tests.support import all_runs, blobs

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
    assert page.text.index(result["findings"][-1]) < page.text.index("The data")
    assert "accentsep analyze --data 'my <table>.csv' --n-trials 2" in page.text
    assert not {tag for tag, _ in page.tags} & {"script", "b", "link"}
    images = [attributes["src"] for tag, attributes in page.tags if tag == "img"]
    assert len(images) > 8
    for source in images:
        content = base64.b64decode(source.removeprefix("data:image/png;base64,"))
        Image.open(io.BytesIO(content)).verify()
    links = " ".join(attributes["href"] for tag, attributes in page.tags if tag == "a")
    assert set(re.findall(r"runs/(\w+)", links)) == set(result["runs"].values())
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
