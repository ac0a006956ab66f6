"""The audit on synthesised tables: it finds what is planted, and leaves the rest alone."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from accentsep.audit import names
from accentsep.data import load
from accentsep.validation.splits import make_folds, make_holdout
from experiments.benchmarks.audit import PUBLIC
from experiments.benchmarks.leaks import FEATURES, LEAKS, honest_table, is_found, leaky_table

NAMES = st.text("abcdefghijklmnopqrstuvwxyzé_", min_size=1, max_size=8).filter(
    lambda name: not names.is_label(name)
)
ROWS = np.arange(240)


def speakers(units, seed=0, spread=2.0, width=6):
    """Noise with an offset for each unit, in two classes of 120 rows."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(240, width)) + spread * random.normal(size=(240, width))[units]
    return pd.DataFrame(X).add_prefix("f").assign(label=np.where(ROWS < 120, "a", "b"))


@pytest.mark.parametrize("leak", LEAKS)
@settings(max_examples=10)
@given(seed=st.integers(0, 10**6), name=NAMES)
def test_a_planted_leak_is_found_under_any_name_order_and_type(leak, seed, name):
    planted = leaky_table(seed, leak, name)
    assert is_found(planted, leak, load(planted.frame))


@pytest.mark.parametrize("kind", FEATURES)
def test_honest_tables_keep_their_features_and_their_split(kind):
    for seed, width in enumerate([3, 1, 2, 12, 300, 6]):
        data = load(honest_table(seed, 200, width, kind))
        assert (len(data.features), data.splits, data.ties) == (width, ("rows",), None)
        assert not data.notes


@pytest.mark.parametrize("name", PUBLIC)
def test_honest_public_tables_raise_no_alarm(name, shared):
    assert not load(shared(name)).decisions.notes


def test_parkinsons_subjects_are_found_in_the_names_of_the_recordings(shared):
    for options in ({}, {"group": "name"}):
        data = load(shared("parkinsons.data"), **options)
        subjects = data.text["name"].str.rpartition("_")[0]
        assert data.groups.tolist() == subjects.factorize()[0].tolist()
        assert data.groups.max() + 1 == 32


def test_speakers_are_taken_over_their_recordings_and_over_words():
    frame = speakers(ROWS // 12).assign(tape=ROWS // 4 + 0.5, who=[f"p{n}" for n in ROWS // 12])
    offsets = np.random.default_rng(1).normal(0, 3, (6, 6))
    frame.iloc[:, :6] += offsets[ROWS % 6]
    data = load(
        frame.assign(word=[f"w{n}" for n in ROWS % 6], tape=frame["tape"].astype("category"))
    )
    assert data.group == "who"
    assert "'word' (its groups cross the classes)" in data.notes[0]
    assert "'tape' (each lies within one of those)" in data.notes[0]


def test_options_override_the_audit():
    frame = speakers(ROWS // 12).assign(actor=ROWS // 12, room=list("uvw") * 80, two=ROWS // 120)
    found = load(frame)
    assert (found.group, found.set_aside["two"]) == ("actor", "recodes the label")
    assert load(frame, keep="two").features[-1] == "two"
    for group, splits in (("room", ("rows", "groups")), ("none", ("rows",))):
        data = load(frame, group=group)
        assert (data.splits, data.set_aside["actor"]) == (splits, "a code for groups of rows")
    assert load(frame, drop="actor").stretches is not None


def test_a_number_that_describes_the_speakers_stays_a_feature():
    frame = speakers(ROWS // 12).assign(speaker=ROWS // 12, age=20 + ROWS // 12 % 7)
    assert "age" in load(frame).features


def test_the_parts_of_a_published_split_are_no_speakers():
    frame = speakers(ROWS, spread=0)
    folders = np.where(ROWS % 2, "train", "test")
    frame["file"] = [
        f"{a}/{b}/{n}.wav" for a, b, n in zip(folders, frame["label"], ROWS, strict=True)
    ]
    assert load(frame).splits == ("rows",)


def test_a_recoding_is_found_when_one_class_is_set_against_the_rest():
    frame = speakers(ROWS, spread=0).assign(label=list("abc") * 80, n=[5, 9, 2] * 80)
    assert load(frame, positive="a").set_aside == {"n": "recodes the label"}


def test_a_clock_that_tells_nothing_stays():
    frame = speakers(ROWS, spread=0).assign(label=list("ab") * 120, time=ROWS / 8)
    assert "time" in load(frame).features


def test_no_split_parts_near_copies_or_tied_rows():
    planted = leaky_table(0, "copies")
    data = load(planted.frame)
    pairs = planted.units // 2
    for table, units in ((data, planted.units), (data.tie(pairs), pairs)):
        for train, test in [*make_folds(table, 3, 0), make_holdout(table, 0.3, 0)]:
            assert not set(units[train]) & set(units[test])


@pytest.mark.parametrize("size", [10, 15, 30])
def test_stretches_end_where_the_speakers_change(size):
    data = load(speakers(ROWS // size, spread=4, width=12))
    assert all(len(set(data.stretches[ROWS // size == n])) == 1 for n in range(240 // size))


def test_a_table_from_memory_keeps_its_index_labels_and_text():
    frame = speakers(ROWS, spread=0).assign(label=ROWS % 2 == 0, note=ROWS.astype(str))
    data = load(frame.set_axis(ROWS + 1000), drop="note").take(ROWS[5:7])
    assert (data.index.tolist(), data.class_values) == ([1005, 1006], (False, True))
    assert data.text["note"].tolist() == ["5", "6"]
