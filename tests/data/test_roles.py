import numpy as np
import pytest

from accentsep import InputError
from accentsep.data import load

ROWS = np.arange(30)
SCATTERED = np.random.default_rng(1).permutation(900)[:30]


@pytest.mark.parametrize(
    ("name", "options", "shape", "classes", "groups"),
    [
        ("accent-mfcc-data-1.csv", {}, (329, 12), 6, 22),
        ("vowel-context.data", {"label": 14, "group": 2, "drop": (1, 3)}, (990, 10), 11, 15),
        ("vowel-context.data", {"label": 14}, (990, 10), 11, 15),
        ("vowel.arff", {}, (990, 10), 11, 15),
        ("sonar.csv", {}, (208, 60), 2, None),
        ("wdbc.data", {}, (569, 30), 2, None),
        ("gtzan_data.csv", {}, (1000, 28), 10, None),
        ("parkinsons.data", {}, (195, 22), 2, 32),
        ("winequality-red.csv", {}, (1599, 11), 6, None),
        ("pendigits.tra", {}, (7494, 16), 10, None),
        ("pendigits.tes", {}, (3498, 16), 10, None),
        ("letter-recognition.data", {}, (20000, 16), 26, None),
    ],
)
def test_public_tables_load_as_published(name, options, shape, classes, groups, shared):
    data = load(shared(name), **options)
    assert (data.X.shape, len(data.classes)) == (shape, classes)
    assert groups == (None if data.groups is None else len(set(data.groups)))


def test_the_two_vowel_files_agree(shared, capsys):
    weka = load(shared("vowel.arff"))
    assert "differ only by case are separate classes: 'hid' and 'hId'" in capsys.readouterr().err
    plain = load(shared("vowel-context.data"), label=14, group=2, drop="1,3")
    assert np.array_equal(weka.X, plain.X)
    assert np.array_equal(weka.groups, plain.groups)
    with pytest.raises(InputError, match=r"column 2 \(15 values\).*`label=14`"):
        load(shared("vowel-context.data"))


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("n", ROWS + 1, "a row counter"),
        ("n", ROWS[::-1], "a row counter"),
        ("n", np.sort(SCATTERED), "a row counter"),
        ("Unnamed: 0", SCATTERED, "named like an id"),
        ("sampleID", SCATTERED, "named like an id"),
        ("ID number", SCATTERED, "named like an id"),
        ("take", ROWS % 3, "named like part of the study's design"),
        ("name", [f"clip{n}" for n in ROWS], "text unique to each row"),
        ("unused", "", "empty"),
    ],
)
def test_what_gives_the_answer_away_is_set_aside(name, values, reason, frame, read, capsys):
    data = read(frame.assign(**{name: values}), label="kind")
    assert data.features == ("f1", "f2", "f3")
    assert data.set_aside == {name: reason}
    assert capsys.readouterr().err == (
        "Read table.csv: 30 rows, 3 features, 3 classes in 'kind'; "
        f"set aside {name!r} ({reason}).\n"
    )


@pytest.mark.parametrize("name", ["F1", "humid", "refractive index", "speaker_age", "voiced"])
def test_whole_measurements_stay_features(name, frame, read):
    assert name in read(frame.assign(**{name: SCATTERED})).features


def test_keep_restores_a_column(frame, read):
    assert read(frame.assign(n=ROWS), keep="n").features[-1] == "n"


@pytest.mark.parametrize("name", ["speaker", "Speaker Number", "spk_id", "subject#", "TalkerID"])
def test_a_speaker_column_is_the_group_unless_turned_off(name, frame, read, capsys):
    table = frame.assign(**{name: 9 - ROWS // 5})
    data = read(table)
    assert (data.groups.tolist(), data.group_noun) == ((ROWS // 5).tolist(), "speakers")
    assert f"6 speakers in {name!r}" in capsys.readouterr().err
    for off in ({"group": "none"}, {"drop": name}):
        data = read(table, **off)
        assert (data.groups, data.features) == (None, ("f1", "f2", "f3"))


def test_rival_speaker_columns_need_a_choice(frame, read):
    with pytest.raises(InputError, match="`group='speaker'`"):
        read(frame.assign(speaker=ROWS // 5, subject=ROWS % 4))


def test_rival_labels_are_listed_with_the_flag(frame, read):
    table = frame.assign(sex=["f", "m"] * 15)
    with pytest.raises(
        InputError, match=r"'kind' \(3 values\), 'sex' \(2 values\).*`label='kind'`"
    ):
        read(table)
    assert read(table, label="sex").classes == read(table, label=5).classes == ("f", "m")
    assert read(table, drop="sex").label == "kind"
    assert read(table.rename(columns={"kind": "Class"})).label == "Class"


def test_a_small_whole_number_does_not_outrank_a_text_label(frame, read):
    table = frame.assign(age=20 + ROWS % 7)
    assert read(table.rename(columns={"kind": "accent"})).label == "accent"
    with pytest.raises(InputError, match="could be 'group'"):
        read(table.rename(columns={"kind": "group"}))


def test_drop_takes_a_list_as_one_word_unless_a_column_has_that_name(frame, read):
    assert read(frame, drop="2,f3").features == read(frame, drop="2 4").features == ("f2",)
    assert read(frame.rename(columns={"f2": "2,4"}), drop="2,4").features == ("f1", "f3")


def test_classes_stay_as_written_and_sort_as_numbers_if_they_are(frame, read):
    assert read(frame.assign(kind=["10", "02", "-1"] * 10)).classes == ("-1", "02", "10")
    assert read(frame.assign(kind=["b", "NA", "None"] * 10)).classes == ("NA", "None", "b")
    assert "'1' and '1.0'" in read(frame.assign(kind=["1", "1.0", "2"] * 10)).notes[0]


def test_positive_sets_one_class_against_the_rest(frame, read):
    data = read(frame, positive="US")
    assert data.labels.tolist() == ["not US"] * 20 + ["US"] * 10


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({}, {"label": "knd"}, "no column 'knd'; give `label` a number from 1 to 4 or one of"),
        ({}, {"drop": 5}, "no column '5'; give `drop`"),
        ({}, {"label": "kind", "drop": 1}, "given to `label` and `drop`"),
        ({}, {"label": "f1"}, "too many to be classes"),
        ({}, {"drop": "2,3,4"}, "no numeric feature columns"),
        ({}, {"drop": "kind"}, "No column of table.csv looks like a label"),
        ({}, {"positive": "us"}, "no class 'us'.*'US'"),
        ({"kind": "US"}, {}, "only one class, 'US'"),
        ({"kind": ["", *"ab" * 14, "a"]}, {}, r"line 2, column 1 \('kind'\): the cell is empty"),
        ({"room": "a"}, {"group": "room"}, "one group"),
    ],
)
def test_errors_name_the_cause(change, options, message, frame, read):
    with pytest.raises(InputError, match=message):
        read(frame.assign(**change), **options)
