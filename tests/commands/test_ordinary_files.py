"""Files as people have them. Every value in them is invented."""

import bz2
import gzip
import io
import lzma
import zipfile

import numpy as np
import pandas as pd
import pytest

import accentsep
from accentsep.report.canvas import class_legend, literals, new_figure, to_png
from accentsep.report.page import Section
from tests.support import blobs

PARSE = "1=(?P<speaker>...)(?P<label>..)"


@pytest.fixture
def case(shared):
    return lambda name: shared(f"../cases/{name}")


@pytest.fixture
def describe(cli):
    return lambda data, *options: cli("describe", "--data", data, *options, "--json")


def test_names_are_parsed_below_prose(case, describe):
    found = describe(case("packed_names.dat"), "--parse", PARSE).json
    assert (found["rows"], list(found["classes"]), found["groups"]) == (36, ["aa", "ii", "uu"], 12)


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("1=(", "faulty pattern"),
        ("1=w..", "named groups"),
        ("1=(?P<label>zz)", "matches no cell of column 1, such as 'w01ii'"),
        ("1=w0.(?P<label>..)", "line 32, column 5 ('label'): --parse finds nothing"),
    ],
)
def test_a_pattern_that_does_not_fit_is_explained(rule, message, case, describe):
    assert message in describe(case("packed_names.dat"), "--parse", rule).err


def test_zeros_far_below_the_rest_are_no_measurements_unasked(case, describe):
    table = case("zero_means_missing.csv")
    found = describe(table)
    assert found.json["features"] == ["F1", "F2"]
    assert "--na-values 0" in found.err
    assert describe(table, "--keep", "F3").json["features"] == ["F1", "F2", "F3"]
    assert describe(table, "--na-values", 0, "--missing", "drop").json["rows"] == 33
    filled = accentsep.run_describe(data=table, na_values=0, missing="impute")
    assert (filled.rows, filled.data.X[:, 2].min() > 2000) == (36, True)


def test_marks_of_missing_values_spare_a_class_of_that_number(describe):
    frame = blobs(classes=(0, 1)).astype({"w": object})
    frame.loc[:2, "w"] = ["-999.0", "not done", 0]
    frame.to_csv("t.csv", index=False)
    found = describe("t.csv", "--na-values", 0, "-999", "not done", "--missing", "drop").json
    assert found["classes"] == {"0": 21, "1": 24}


def test_features_are_chosen_by_name_or_glob(table, describe):
    found = describe(table, "--features", "y*", "w").json
    assert (found["features"], found["groups"]) == (["w", "y1"], 9)
    assert "no column 'q*'" in describe(table, "--features", "q*").err


@pytest.mark.parametrize(
    ("name", "column"), [("norm_glides.tsv", "gl_F1"), ("praat_mostly.tsv", "f0")]
)
def test_a_mostly_empty_column_is_better_dropped_than_its_rows(name, column, case, describe):
    assert f"--drop {column}" in describe(case(name)).err
    assert describe(case(name), "--drop", column).json["rows"] == 48


def test_a_class_that_is_lost_with_its_rows_is_named(case, describe):
    for options in ([], ["--missing", "drop"]):
        assert "loses the class 'i'" in describe(case("norm_glides.tsv"), *options).err


@pytest.mark.parametrize(
    ("name", "rows", "classes", "features", "groups"),
    [
        ("voice_column.csv", 40, 2, 2, None),
        ("headerless_target.csv", 32, 2, 3, None),
        ("stray_quotes.tsv", 40, 2, 2, 10),
        ("quoting.arff", 6, 2, 2, None),
        ("table.csv.gz", 48, 3, 3, 4),
        ("table.csv.zip", 48, 3, 3, 4),
        ("table.npz", 48, 3, 3, None),
    ],
)
def test_a_file_is_read_as_meant(name, rows, classes, features, groups, case, describe):
    found = describe(case(name)).json
    assert (found["rows"], len(found["classes"]), len(found["features"])) == (
        rows,
        classes,
        features,
    )
    assert found["groups"] == groups


@pytest.mark.parametrize("options", [[], ["--label", "vowel"]])
def test_a_label_on_another_sheet_is_pointed_to(options, case, describe):
    found = describe(case("label_on_other_sheet.xlsx"), *options)
    assert (found.code, "sheet 'Response'" in found.err) == (2, True)


@pytest.mark.parametrize("module", [gzip, bz2, lzma])
def test_a_compressed_table_is_the_same_table_unless_damaged(module, table, describe, folder):
    packed = module.compress(table.read_bytes())
    (folder / "t").write_bytes(packed)
    assert describe("t").json["fingerprint"] == describe(table).json["fingerprint"]
    (folder / "t").write_bytes(packed[:200])
    assert "damaged" in describe("t").err


def test_an_archive_of_several_tables_or_of_objects_is_refused(describe):
    with zipfile.ZipFile("t.zip", "w") as archive:
        archive.writestr("a.csv", "x")
        archive.writestr("b.csv", "x")
    assert "unpack it" in describe("t.zip").err
    np.savez("t.npz", X=np.eye(4), y=np.array(list("abab"), dtype=object))
    assert "not as objects" in describe("t.npz").err


def test_parquet_may_hold_bytes_lists_and_records(describe):
    frame = blobs()
    sound = [{"bytes": b"\xff\xfe" + bytes([row]), "path": f"{row}.wav"} for row in frame.index]
    extra = {"raw": [each["bytes"] for each in sound], "audio": sound, "list": [[1, 2]] * 72}
    frame.assign(**extra, label=frame["label"].str.encode("ascii")).to_parquet("t.parquet")
    found = describe("t.parquet").json
    assert (found["features"], list(found["classes"])) == (["w", "x", "y1", "z"], list("abc"))


def test_cells_are_read_as_written(describe):
    frame = blobs(classes=("# a", "b"), rows=60)[["label", "w", "x"]]
    frame.assign(note="one, two, three, four\nfive, six, seven, eight").to_csv("t.csv", index=False)
    assert describe("t.csv").json["classes"] == {"# a": 60, "b": 60}


def test_features_that_tie_are_ranked_on_merit(case, cli):
    outputs = [cli("select", "--data", case(name)).out for name in ("ties_a.csv", "ties_b.csv")]
    assert all("features rank: best, good, weak, noise." in out for out in outputs)


def test_odd_names_can_be_told_apart(case, recwarn):
    result = accentsep.run_describe(data=case("odd_names.csv"))
    labels = literals(list(result.classes), 16)
    assert len(set(labels)) == len(result.classes)
    figure, axes = new_figure()
    class_legend(axes, tuple(result.classes))
    to_png(figure, "")
    figure.savefig(io.BytesIO())  # warns of every character that it draws as a box
    assert not [each for each in recwarn if "Glyph" in str(each.message)]
    jitter = Section.of("", result).tables[1]["rows"][0]
    assert jitter[0] == "Jitter(Abs)"
    assert float(jitter[1]) == pytest.approx(
        pd.read_csv(case("odd_names.csv")).iloc[:, 0].mean(), 0.01
    )
