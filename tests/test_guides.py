"""Every command and all the Python in docs/guides, run on small synthesised inputs."""

import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from accentsep.commands import analyze
from accentsep.search import nested
from tests.sounds import save, save_encoder, vowel
from tests.support import PROJECT, blobs

GUIDES = PROJECT / "docs/guides"


@pytest.fixture(autouse=True)
def short_analysis(monkeypatch):
    """`analyze` keeps one baseline, and the stages that its answer needs."""
    plan, baselines = analyze._plan, {"lda": nested.families()["lda"]}
    kept = ("ranking", "search", "evaluate")
    monkeypatch.setattr(analyze, "_plan", lambda *of: [s for s in plan(*of) if s.name in kept])
    monkeypatch.setattr(nested, "families", lambda: baselines)


def blocks(page, languages):
    text = (GUIDES / page).read_text(encoding="utf-8")
    return re.findall(rf"^```({languages})\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def follow(page, cli, *measuring):
    """What the commands printed and the Python defined. Default budgets of trials are cut."""
    printed, names = [], {}
    for language, code in blocks(page, "sh|python"):
        if language == "python":
            exec(code, names)
            continue
        for program, command, *words in map(shlex.split, code.splitlines()):
            assert program == "accentsep"
            if command in ("analyze", "search", "evaluate") and page != "study.md":
                words += ["--n-trials", 2]
            finished = cli(command, *words, *(measuring if "corpus" in words else ()))
            assert finished.code == 0, finished.err
            printed.append(finished.out)
    return printed, names


def test_the_guide_to_a_table(cli):
    [(_, example)] = blocks("table.md", "text")
    rows = blobs(("had", "heed"), rows=12, spread=0.3).iloc[:, [4, 5, 0, 1, 2, 3]]
    rows.columns = example.splitlines()[0].split(",")
    rows.to_csv("vowels.csv", index=False)
    rows.iloc[:, :1:-1].to_csv("new.csv", index=False)
    _, names = follow("table.md", cli)
    assert "heed" in Path("report.html").read_text(encoding="utf-8")
    assert set(pd.read_csv("held-out.csv")["model"]) == {"accentsep", "lda"}
    assert names["labels"] == pd.read_csv("labels.csv")["label"].tolist() == rows["vowel"].tolist()


def test_the_guide_to_recordings(cli, folder):
    [(_, layout)] = blocks("recordings.md", "text")
    sounds = {"scottish": "ah", "welsh": "ee"}
    for voice, path in enumerate(map(Path, layout.split())):
        for take in range(4):
            sound = vowel(sounds[path.parts[1]], 100 + 30 * (voice % 2) + 3 * take)
            save(path.with_stem(str(take)), sound)
    for name in ("new.wav", "unlabelled/a.wav", "unlabelled/b.flac"):
        save(Path(name), vowel("ee", 115))
    save(Path("interview.wav"), np.tile(np.append(vowel("ee", 115), 0), 20))
    encoder = ["--encoder", save_encoder(folder), "--extract-options", "encoder.layers=1"]
    printed, _ = follow("recordings.md", cli, *encoder)
    assert "4 speakers" in printed[0]
    assert "welsh" in Path("report.html").read_text(encoding="utf-8")
    assert pd.read_csv("labels.csv")["label"].tolist() == ["welsh"] * 2
    assert {"label", "speaker", "encoder.layer1.mean1"} < set(pd.read_parquet("features.parquet"))


def test_the_guide_to_a_study(cli, folder, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{folder}/mlflow.db")
    printed, names = follow("study.md", cli)
    assert "accentsep ui" in printed[0]
    assert "15 of 15 trials" in printed[2]
    expected = pd.read_csv("labels.csv")["label"]
    demo = pd.read_csv(PROJECT / "accentsep/data/demo.csv")
    assert names["model"].predict(demo)["label"].tolist() == expected.tolist()
