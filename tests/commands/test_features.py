import sys
from dataclasses import replace

import kaldi_native_fbank as kaldi
import numpy as np
import pandas as pd
import pytest

from accentsep import InputError, run_features
from accentsep.audio import extraction
from accentsep.audio.feature_sets import mfcc
from accentsep.data import load, load_rows
from tests.sounds import FORMANTS, RATE, save, save_corpus, vowel


@pytest.fixture
def corpus(tmp_path):
    return save_corpus(tmp_path / "corpus")


@pytest.fixture
def use_workers(monkeypatch):
    """Even a short job gets its workers."""
    monkeypatch.setattr(extraction, "worker_count", lambda requested, *costs: requested)
    monkeypatch.setattr(extraction, "_BATCH_SECONDS", 1e-9)
    monkeypatch.setenv("ACCENTSEP_CACHE_GB", "0")


@pytest.fixture
def table(tmp_path):
    """Run the job, then load what it wrote."""

    def table(source, **options):
        result = run_features(source, output=tmp_path / "out.csv", **options)
        data = load(result.output)
        assert result.rows == len(data.y)
        return data

    return table


def manifest(corpus, **columns):
    paths = [str(path.relative_to(corpus)) for path in sorted(corpus.rglob("*.wav"))]
    pd.DataFrame({"path": paths, **columns}).to_csv(corpus / "list.csv", index=False)
    return corpus / "list.csv"


@pytest.mark.parametrize(
    ("name", "rate", "change"),
    [
        ("a.wav", 8000, None),
        ("a.wav", 44100, None),
        ("a.flac", 22050, None),
        ("a.ogg", 44100, None),
        ("a.mp3", 44100, None),
        ("quiet.wav", 16000, lambda sound: sound / 20),
        ("offset.wav", 16000, lambda sound: sound + 0.2),
        ("padded.wav", 16000, lambda sound: np.pad(sound, (12345, RATE))),
        ("one-sided.wav", 48000, lambda sound: np.c_[0 * sound, sound]),
        ("antiphase.wav", 48000, lambda sound: np.c_[sound, -sound]),
    ],
)
def test_features_depend_on_the_sound_not_on_how_it_was_saved(name, rate, change, tmp_path):
    def measure(*arguments):
        [(_, [(_, row)])] = extraction.measure([(save(*arguments), None)], [mfcc.Features()])
        return row

    ah, ee = (measure(tmp_path / "reference.wav", vowel(name)) for name in FORMANTS)
    other = measure(tmp_path / name, change(vowel("ah")) if change else vowel("ah"), rate)
    assert np.linalg.norm(other - ah) < 0.05 * np.linalg.norm(ee - ah)


def test_the_cepstra_are_kaldis(monkeypatch):
    monkeypatch.setattr(mfcc, "FLOOR_DB", 300)
    noise = np.random.default_rng(0).choice([-1.0, 1.0], 4000).astype("float32")
    options = kaldi.MfccOptions()
    options.frame_opts.samp_freq, options.frame_opts.dither = 8000, 0
    options.mel_opts.low_freq, options.mel_opts.high_freq = 60, 3600
    reference = kaldi.OnlineMfcc(options)
    reference.accept_waveform(8000, noise.tolist())
    expected = [reference.get_frame(frame)[1:] for frame in range(reference.num_frames_ready)]
    np.testing.assert_allclose(mfcc.Features().cepstra(noise), expected, atol=1e-3)


def test_folders_give_labels_and_speakers(corpus, table):
    (corpus / "ah/low/._0.wav").write_bytes(b"resource fork")
    (corpus / "notes.txt").write_text("not a recording")
    (corpus / "ah/loop").symlink_to(corpus)
    data = table(corpus)
    assert (data.X.shape, data.classes, data.group_noun) == ((8, 24), ("ah", "ee"), "speakers")
    assert data.groups.tolist() == [0, 0, 1, 1] * 2
    assert data.audio == {"sample_rate": 8000, "n_mfcc": 12, "silence_db": 35}
    shallow = table(corpus / "ee")
    assert (shallow.classes, shallow.groups) == (("high", "low"), None)


def test_worker_processes_give_the_same_table(corpus, table, use_workers):
    alone = table(corpus, workers=1)
    assert table(corpus, workers=2).fingerprint == alone.fingerprint


def test_idle_workers_measure_the_current_folders_files(tmp_path, monkeypatch, use_workers):
    for place, name in (("first", "ah"), ("second", "ee")):
        for take in range(8):
            save(tmp_path / place / f"audio/{take}.wav", vowel(name))
        monkeypatch.chdir(tmp_path / place)
        run_features("audio", workers=2)
        run_features("audio", workers=1, output="alone.csv")
        assert pd.read_csv("features.csv").equals(pd.read_csv("alone.csv"))


def test_the_source_is_positional_or_a_flag(cli, corpus):
    first = cli("features", corpus, "--n-mfcc", 3, "--json").json
    assert first == cli("features", "--source", corpus, "--n-mfcc", 3, "--json").json
    assert (first["rows"], first["output"], len(first["features"])) == (8, "features.csv", 6)
    assert "--n-mfcc cannot be 23" in cli("features", corpus, "--n-mfcc", 23).err
    assert "--source" in cli("features").err


def test_every_format_in_a_folder_is_read_and_other_files_are_counted(cli, corpus):
    save(corpus / "ah/low/2.au", vowel("ah"))
    save(corpus / "ee/low/2.sph", vowel("ee"), format="NIST")
    save(corpus / "ee/low/3.take", vowel("ee"), format="WAV")
    (corpus / "README").write_text("Synthesised vowels")
    (corpus / "ah/low/0.TextGrid").write_text('File type = "ooTextFile"')
    np.save(corpus / "ah/low/0.npy", np.random.default_rng(0).normal(size=5000))
    result = cli("features", corpus, "--json").json
    assert (result["rows"], result["passed_over"], result["left_out"]) == (11, 3, 0)
    assert "Passed over 3 files without audio: README, ah/low/0.T" in cli("features", corpus).out


@pytest.mark.parametrize("name", ["broken.wav", "broken.flac", "broken.M4A", "broken.sph"])
def test_a_broken_recording_is_not_passed_over(name, cli, corpus):
    save(corpus / "ee/low/2.sph", vowel("ee"), format="NIST")
    (corpus / "ah/low" / name).write_bytes(b"<html>Not found</html>")
    assert f"{name} cannot be read as audio" in cli("features", corpus).err
    result = cli("features", corpus, "--missing", "drop", "--json").json
    assert (result["rows"], result["passed_over"], result["left_out"]) == (9, 0, 1)


@pytest.fixture
def talks(tmp_path):
    """A manifest of stretches: three recordings that each say "ah", then "ee"."""
    rows = []
    for talk in range(3):
        sound = np.concatenate([np.append(vowel(name, 100 + 20 * talk), 0) for name in FORMANTS])
        save(tmp_path / f"talk{talk}.wav", sound)
        rows += [(f"talk{talk}.wav", 0, 0.5, "ah"), (f"talk{talk}.wav", 0.5, 1, "ee")]
    return pd.DataFrame(rows, columns=["path", "start", "end", "sound"])


def test_each_stretch_is_a_row_and_its_recording_is_its_group(talks, table, tmp_path):
    talks.to_csv(source := tmp_path / "list.csv", index=False)
    data = table(source)
    assert (data.label, data.groups.tolist()) == ("sound", [0, 0, 1, 1, 2, 2])
    assert len(data.features) == 24
    cut = load_rows(save(tmp_path / "cut.wav", vowel("ee", 100)), data)
    np.testing.assert_allclose(data.X[1], cut.X[0], atol=0.05)
    again = load_rows(source, data)
    assert np.array_equal(again.X, data.X)
    assert again.names[1].endswith("talk0.wav#t=0.5,1.0")
    assert table(source, group="none").groups is None
    assert np.array_equal(load(source, extract="mfcc").X, data.X)

    milliseconds = talks.assign(start_ms=talks.pop("start") * 1000, end_ms=talks.pop("end") * 1000)
    milliseconds.assign(speaker=list("aaaabb")).to_csv(source, index=False)
    by_speaker = table(source)
    assert np.array_equal(by_speaker.X, data.X)
    assert by_speaker.groups.tolist() == [0, 0, 0, 0, 1, 1]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            {"end": [0.5, 1, 0.5, 1, 0.5, 4]},
            r"talk2\.wav from 0.5 to 4 s is not a stretch of its 1 s",
        ),
        ({"end": [0.5, 1, 0.5, 1, 0.5, 0.2]}, "from 0.5 to 0.2 s is not a stretch"),
        ({"end": [0.5, 1, 0.5, 1, 0.5, "soon"]}, "line 7, column 3"),
        ({"start": 0, "end": 1}, "more than once"),
        ({"begin": 0}, "one start and one end"),
    ],
)
def test_a_faulty_stretch_is_named(change, message, talks, table, tmp_path):
    talks.assign(**change).to_csv(tmp_path / "list.csv", index=False)
    with pytest.raises(InputError, match=message):
        table(tmp_path / "list.csv")


def test_rows_keep_their_order_when_some_are_cached_or_share_a_file(talks, table, tmp_path):
    talks[2:4].to_csv(source := tmp_path / "list.csv", index=False)
    middle = pd.read_csv(run_features(source, output=tmp_path / "a.csv").output).filter(like="mfcc")
    talks.iloc[[0, 2, 4, 1, 3, 5]].to_csv(source, index=False)
    mixed = table(source).X
    talks.to_csv(source, index=False)
    assert np.allclose(mixed[[1, 4]], middle)
    assert np.array_equal(mixed[[0, 3, 1, 4, 2, 5]], table(source).X)


def test_an_earlier_table_serves_as_a_manifest(corpus, table):
    run_features(corpus, output=corpus / "earlier.csv")
    assert (
        table(corpus / "earlier.csv", n_mfcc=2).fingerprint == table(corpus, n_mfcc=2).fingerprint
    )


def test_opus_noises_are_read(shared, tmp_path):
    assert (
        run_features(shared("sounds/noise/rain_1-17367-A.opus"), output=tmp_path / "a.csv").rows
        == 1
    )


def test_mixed_depths_are_refused(corpus, table):
    save(corpus / "ah/stray.wav", vowel("ah"))
    with pytest.raises(InputError, match=r"not laid out.*ah/stray\.wav"):
        table(corpus)


def test_a_manifest_chooses_label_and_group(corpus, table):
    source = manifest(corpus, accent=list("aaaabbbb"), room=[1, 2] * 4, loudness=np.arange(8) / 3)
    everything = table(source)
    assert (everything.label, len(everything.features), everything.groups) == ("accent", 24, None)
    assert table(source, label="room").classes == ("1", "2")
    assert table(source, label="accent", group="room").groups.tolist() == [0, 1] * 4


def test_text_is_inert_in_the_file_and_reads_back_as_written(corpus, table, tmp_path):
    labels = ["=1+1", "-ing", "NA", "007"]
    assert set(table(manifest(corpus, label=labels * 2)).classes) == set(labels)
    assert ",'=1+1," in (tmp_path / "out.csv").read_text()


def test_settings_survive_a_spreadsheet(corpus, table, tmp_path):
    audio = table(corpus, n_mfcc=5, sample_rate=16000).audio
    frame = pd.read_csv(tmp_path / "out.csv")[::-1]
    frame.to_excel(tmp_path / "renamed.xlsx", index=False)
    assert load(tmp_path / "renamed.xlsx").audio == audio
    assert audio == {"sample_rate": 16000, "n_mfcc": 5, "silence_db": 35}
    frame.loc[0, "audio_settings"] = "sample_rate=8000 n_mfcc=5 silence_db=35"
    with pytest.raises(InputError, match="different settings"):
        load(frame)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda path: path.write_bytes(b"RIFF junk"), "cannot be read"),
        (lambda path: save(path, np.zeros(RATE)), "is silent"),
        (lambda path: save(path, np.zeros(0)), "is silent"),
        (lambda path: save(path, vowel("ah")[9000:9500]), "has under 40 ms"),
        (lambda path: save(path, vowel("ah"), 6000), "is sampled at 6000 Hz"),
        (lambda path: path.unlink(), "cannot be opened"),
    ],
)
def test_an_unusable_recording_is_named(spoil, cause, corpus, table, tmp_path):
    source = manifest(corpus, label=list("aaaabbbb"))
    spoil(corpus / "ah/low/1.wav")
    with pytest.raises(InputError, match=rf"ah/low/1\.wav {cause}"):
        table(source)
    assert not (tmp_path / "out.csv").exists()
    assert table(source, missing="drop").labels.tolist() == list("aaabbbb")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("ah/low/0.wav,a\nee/low/0.wav,b\n", "no named column of recordings"),
        ("path,label\nah/low/0.wav,a\nah/low/0.wav,b\n", "more than once"),
    ],
)
def test_a_misleading_manifest_is_refused(content, message, corpus, table):
    (corpus / "list.csv").write_text(content)
    with pytest.raises(InputError, match=message):
        table(corpus / "list.csv")


def test_only_an_earlier_table_is_overwritten(corpus):
    source = manifest(corpus, label=list("aaaabbbb"))
    (corpus / "mine.csv").write_text("a,audio_settings,b\n")
    for output in (source, corpus / "mine.csv", corpus / "ah/low/0.wav"):
        before = output.read_bytes()
        with pytest.raises(InputError, match="choose another file"):
            run_features(source, output=output)
        assert output.read_bytes() == before


def test_new_recordings_get_the_tables_features(corpus, table):
    data = table(corpus, n_mfcc=6, silence_db=25)

    def rows(source, audio=data.audio):
        return load_rows(source, replace(data, features=data.features[::-1], audio=audio))

    for source in (corpus, manifest(corpus, label=data.labels)):
        assert np.array_equal(rows(source).X, data.X[:, ::-1])
        assert np.array_equal(rows(source).labels, data.labels)
        with pytest.raises(InputError, match="not fitted on a table from accentsep features"):
            rows(source, audio=None)
        assert load(source, extract="mfcc").labels.tolist() == data.labels.tolist()
    single = rows(corpus / "ah/high/0.wav")
    assert np.array_equal(single.X, data.X[:1, ::-1])
    assert (single.names, single.labels) == ([str(corpus / "ah/high/0.wav")], None)
    table(corpus, n_mfcc=6)
    with pytest.raises(InputError, match=r"made with .*silence_db=35 but"):
        rows(corpus.parent / "out.csv")


def test_without_the_extra_the_error_says_how_to_get_it(corpus, table, monkeypatch):
    for name in ("decoding", "folders"):
        monkeypatch.delitem(sys.modules, f"accentsep.audio.{name}", raising=False)
    monkeypatch.setitem(sys.modules, "soxr", None)
    with pytest.raises(InputError, match="audio extra"):
        table(corpus)


def test_spoken_digits_are_recognised_from_the_table(shared, table):
    data = table(shared("fsdd/manifest.csv"), label="digit")
    assert (data.X.shape, len(data.classes), len(set(data.groups))) == ((180, 24), 10, 6)
    distances = np.linalg.norm(data.X[:, None] - data.X, axis=2) + np.diag([np.inf] * 180)
    assert np.mean(data.y[distances.argmin(axis=1)] == data.y) > 0.8
