"""Corpora as they are published, read by `features` and by the commands that take a table."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from parselmouth.praat import call

from accentsep import InputError, run_features
from accentsep.data import formats, load, load_rows, manifests
from accentsep.validation.splits import outer_folds
from tests.sounds import FORMANTS, RATE, save, save_corpus, vowel

TAKES = [(name, speaker) for speaker in (1, 2) for name in FORMANTS]
LABELS = [name for name, _ in TAKES]


def save_takes(pattern):
    for name, speaker in TAKES:
        save(Path(pattern.format(name=name, speaker=speaker)), vowel(name, 100 * speaker))
    return [f"{name}{speaker}" for name, speaker in TAKES]


def talk(pitch=120):
    """Two seconds: "ah", "ah", silence, "ee"."""
    parts = [vowel("ah", pitch), vowel("ah", pitch + 6), 0 * vowel("ah"), vowel("ee", pitch)]
    return np.concatenate([np.append(part, 0) for part in parts])


def written(cli, *words):
    finished = cli("features", *words)
    assert finished.code == 0, finished.err
    return pd.read_csv("features.csv")


def read(source, **options):
    return load(source, extract="mfcc", **options)


def test_a_manifest_may_leave_out_extensions(cli):
    names = save_takes("recordings/{name}{speaker}.mp3")
    listed = {"filename": [f"recordings/{name}" for name in names], "sound": LABELS}
    pd.DataFrame(listed).to_csv("list.csv", index=False)
    assert written(cli, "list.csv")["sound"].tolist() == LABELS
    assert read("list.csv").labels.tolist() == LABELS
    save(Path("recordings/ah1.wav"), vowel("ah"))
    assert "could be" in cli("features", "list.csv").err


def test_a_manifests_audio_may_be_elsewhere_and_already_cut(cli, folder):
    """As in UrbanSound8K, whose times say where in a longer recording each file came from."""
    names = [f"{name}.wav" for name in save_takes("audio/fold{speaker}/{name}{speaker}.wav")]
    (folder / "meta").mkdir()
    times = {"start": [0, 58.5, 3, 7], "end": [0.5, 59, 3.5, 7.5]}
    listed = pd.DataFrame({"filename": names, **times, "fold": [1, 1, 2, 2], "category": LABELS})
    listed.to_csv("meta/list.csv", index=False)
    assert "give --audio-dir" in cli("features", "meta/list.csv").err
    table = written(cli, "meta/list.csv", "--audio-dir", "audio", "--label", "category")
    assert (table["category"].tolist(), table["fold"].tolist()) == (LABELS, [1, 1, 2, 2])
    data = read("meta/list.csv", audio_dir="audio")
    assert np.allclose(data.X, table[list(data.features)])
    assert np.array_equal(load_rows("meta/list.csv", data, audio_dir="audio").X, data.X)


def test_common_voices_layout_needs_no_options(folder):
    names = [f"{name}.mp3" for name in save_takes("clips/{name}{speaker}.mp3")]
    listed = {"client_id": list("aabb"), "path": names, "up_votes": [2, 3, 40, 2], "accent": LABELS}
    pd.DataFrame(listed).to_csv("validated.tsv", sep="\t", index=False)
    assert manifests.is_manifest(formats.read("validated.tsv"), Path("validated.tsv"))
    data = read("validated.tsv")
    assert (data.labels.tolist(), data.group, len(data.features)) == (LABELS, "client_id", 24)


@pytest.fixture
def kaldi(folder):
    names = save_takes("audio/{name}{speaker}.wav")
    (home := folder / "kaldi").mkdir()
    (home / "wav.scp").write_text("".join(f"{name} ../audio/{name}.wav\n" for name in names))
    (home / "utt2spk").write_text("".join(f"{name} s{name[-1]}\n" for name in names))
    return home


def test_a_kaldi_folder_gives_speakers_and_its_other_tables(cli, kaldi):
    assert written(cli, kaldi)["speaker"].tolist() == ["s1", "s1", "s2", "s2"]
    (kaldi / "spk2gender").write_text("s1 m\ns2 f\n")
    assert read(kaldi, label="gender").labels.tolist() == list("mmff")
    data = read(kaldi, parse="utterance=(?P<label>[a-z]+)")
    assert (data.labels.tolist(), data.groups.tolist()) == (LABELS, [0, 0, 1, 1])


def test_kaldis_segments_are_stretches(cli, kaldi):
    (kaldi / "segments").write_text("u1 ah1 0 0.25\nu2 ah1 0.25 -1\nu3 ee2 0.1 0.4\n")
    (kaldi / "utt2spk").write_text("u1 s1\nu2 s1\nu3 s2\n")
    table = written(cli, kaldi)
    assert (table["start"].tolist(), table["speaker"].tolist()) == (
        [0, 0.25, 0.1],
        ["s1", "s1", "s2"],
    )
    (kaldi / "segments").write_text("u1 other 0 0.25\n")
    assert "needs a recording of wav.scp" in cli("features", kaldi).err


def test_a_command_in_wav_scp_is_never_run(cli, kaldi, folder):
    (kaldi / "wav.scp").write_text(f"ah1 touch {folder / 'ran'} |\n")
    assert "never runs" in cli("features", kaldi).err
    assert not (folder / "ran").exists()


def test_train_and_test_folders_are_not_the_classes(cli):
    for split in ("train", "test"):
        save_takes(f"corpus/{split}/{{name}}/{{speaker}}.wav")
    assert "'label' (2 values: ah, ee)" in cli("features", "corpus").out
    for data in (load("features.csv"), read("corpus")):
        assert (data.classes, data.groups) == (("ah", "ee"), None)
        assert data.text["split"].tolist() == ["test"] * 4 + ["train"] * 4


def test_labels_come_from_file_names_and_speakers_from_their_folders(cli):
    save_takes("corpus/Actor_0{speaker}/{name}-01.wav")
    assert "(Actor_01, Actor_02)" in cli("describe", "--data", "corpus", "--extract", "mfcc").err
    rule = r"path=/(?P<label>\w+)-"
    assert written(cli, "corpus", "--parse", rule)["label"].tolist() == LABELS
    for data in (load("features.csv"), read("corpus", parse=rule)):
        assert (data.labels.tolist(), data.groups.tolist()) == (LABELS, [0, 0, 1, 1])


def test_a_folder_without_labels_is_refused_before_it_is_measured(cli, feature_cache):
    save_takes("flat/{name}{speaker}.wav")
    assert "--parse" in cli("describe", "--data", "flat").err
    assert not feature_cache.exists()


@pytest.mark.parametrize("form", ["text", "short text", "binary"])
def test_each_labelled_interval_of_a_textgrid_is_a_row(form, cli, folder):
    for speaker, pitch in (("ann", 200), ("bob", 100)):
        sound = save(folder / f"corpus/{speaker}/talk.wav", talk(pitch))
        grid = call("Create TextGrid", 0, 2, "words phones", "")
        for time in (0.5, 1, 1.5):
            call(grid, "Insert boundary", 2, time)
        for interval, text in ((1, "æ"), (2, "æ"), (4, "i")):
            call(grid, "Set interval text", 2, interval, text)
        call(grid, f"Save as {form} file", str(sound.with_suffix(".TextGrid")))
    table = written(cli, "corpus", "--tier", "phones")
    assert table["start"].tolist() == [0, 0.5, 1.5] * 2
    for data in (load("features.csv"), read("corpus", tier="phones")):
        assert data.labels.tolist() == ["æ", "æ", "i"] * 2
        assert (data.group, data.groups.tolist()) == ("speaker", [0, 0, 0, 1, 1, 1])
    assert "one of 'words', 'phones'" in cli("features", "corpus", "--tier", "vowels").err


def test_windows_of_a_recording_stay_on_one_side_of_every_split(cli, folder):
    for take in range(8):
        save(folder / f"corpus/{'ab'[take % 2]}/{take}.wav", talk(100 + 12 * take))
    finished = cli("features", "corpus", "--window", 0.5, "--hop", 0.25)
    assert "Left out 8 windows, each of which is silent." in finished.out
    assert pd.read_csv("features.csv")["start"][:6].tolist() == [0, 0.25, 0.5, 0.75, 1.25, 1.5]
    cut = {"window": 0.5, "hop": 0.25}
    for data in (load("features.csv"), read("corpus", **cut), read("corpus", group="none", **cut)):
        assert (len(data.y), data.audio["window"]) == (48, 0.5)
        for split in data.splits:
            for train, test in outer_folds(data, split, 2, None, 0):
                assert not set(train // 6) & set(test // 6)


def test_options_for_recordings_are_not_ignored(cli, table):
    assert "--window has no effect on a table" in cli("describe", "--window", 1).err
    assert "no named column of recordings" in cli("describe", "--data", table, "--window", 1).err
    assert "--hop has no effect" in cli("features", save_corpus(table.parent / "c"), "--hop", 1).err


@pytest.mark.parametrize("confound", ["length", "sample rate", "codec", None])
def test_a_warning_names_what_alone_predicts_the_class(confound, cli, folder):
    random = np.random.default_rng(0)
    for take in range(24):
        odd = {confound: take % 2}
        sound = vowel("ah", 100 + take)[
            : RATE // 4 + random.integers(2000) + 6000 * odd.get("length", 0)
        ]
        name = f"corpus/{'ab'[take % 2]}/{take}.{'flac' if odd.get('codec') else 'wav'}"
        save(folder / name, sound, 22050 if odd.get("sample rate") else 16000)
    for said in (cli("features", "corpus").out, " ".join(read("corpus").notes)):
        assert re.findall("recordings' (.*?) alone", said) == [confound] * bool(confound)


def test_predict_reads_a_manifest_that_has_a_decimal_column(cli, folder):
    corpus = save_corpus(folder / "corpus", takes=5)
    search = [
        "--data",
        corpus,
        "--extract",
        "mfcc",
        "--study",
        "s",
        "--n-trials",
        2,
        "--workers",
        1,
    ]
    assert cli("search", *search).code == 0
    names = [f"{name}.wav" for name in save_takes("{name}{speaker}.wav")]
    pd.DataFrame({"path": names, "snr": [1.5, 20.25, 3.5, 8.75]}).to_csv("new.csv", index=False)
    assert cli("predict", "--model", "s", "--data", "new.csv", "--json").json["labels"] == LABELS


def test_a_parquet_table_is_the_same_as_the_csv_and_is_replaced_too(folder, monkeypatch):
    monkeypatch.setattr("accentsep.data.feature_table._CELLS_AT_ONCE", 50)
    corpus = save_corpus(folder / "corpus")
    for _ in range(2):
        run_features(corpus, output="table.parquet")
    assert load("table.parquet").fingerprint == load(run_features(corpus).output).fingerprint
    assert load("table.parquet").fingerprint == read(corpus).fingerprint
    pd.DataFrame({"file": ["mine"]}).to_parquet("mine.parquet")
    with pytest.raises(InputError, match="choose another file"):
        run_features(corpus, output="mine.parquet")
