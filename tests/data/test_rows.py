from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from accentsep import InputError
from accentsep.data import load, load_rows

FEATURES = ["f1", "f2", "f3"]


def rows(data, features=FEATURES, fitted_label="kind", positive=None, **options):
    return load_rows(
        data,
        SimpleNamespace(
            features=features,
            classes=[],
            label=fitted_label,
            positive=positive,
            audio=None,
            fill=None,
        ),
        **options,
    )


def bare(frame):
    return frame.to_csv(index=False, header=False)


def test_columns_are_matched_by_name_and_extra_ones_ignored(frame, write):
    found = rows(write(frame.assign(extra=np.nan).rename(columns={"f2": "F2"}).iloc[:, ::-1]))
    assert np.array_equal(found.X, frame[FEATURES])
    assert found.labels.tolist() == frame["kind"].tolist()
    assert (found.lines[0], found.names, found.notice) == (2, None, "")


def test_one_row_without_a_label_is_enough(frame, write):
    for content in (frame[FEATURES][:1], bare(frame[FEATURES][:1]), frame[:1].assign(kind="")):
        found = rows(write(content))
        assert np.array_equal(found.X, frame[FEATURES][:1])
        assert found.labels is None


def test_a_missing_column_is_named(frame, write):
    with pytest.raises(InputError, match="no column 'f2'"):
        rows(write(frame.rename(columns={"f2": "other"})))


def test_positive_is_applied_as_in_training(frame):
    expected = load(frame, positive="NA").labels
    assert np.array_equal(rows(frame, positive="NA").labels, expected)


def test_unnamed_columns_go_by_position(frame, write):
    X = frame[FEATURES].to_numpy()
    for data in (X, X.tolist(), pd.DataFrame(X), (X, frame["kind"]), write(bare(frame))):
        assert np.array_equal(rows(data).X, X)
    for data in ((X, frame["kind"]), write(bare(frame))):
        assert rows(data).labels.tolist() == frame["kind"].tolist()


def test_position_is_refused_when_it_is_ambiguous(frame, write):
    coded = frame.assign(kind=[0, 1, 2] * 10)
    for table in (coded, frame[["f1", "f2"]], frame[["f1", "f2"]].assign(n=range(30))):
        with pytest.raises(InputError, match="cannot be matched"):
            rows(write(bare(table)))
    told = rows(write(bare(coded)), label=1)
    assert np.array_equal(told.X, frame[FEATURES])


@pytest.mark.parametrize("order", [["kind", *FEATURES], [*FEATURES, "kind"]])
def test_a_model_of_a_headerless_table_takes_it_with_or_without_labels(order, frame, write, read):
    coded = frame.assign(kind=[0, 1, 2] * 10)[order]
    fitted = read(bare(coded))
    again = rows(write(bare(coded)), fitted.features, fitted.label)
    assert np.array_equal(again.X, fitted.X)
    assert np.array_equal(again.labels, fitted.labels)
    for table in (coded[FEATURES], coded[FEATURES].reset_index()):
        found = rows(write(bare(table)), fitted.features, fitted.label)
        assert np.array_equal(found.X, fitted.X)
        assert found.labels is None
    with pytest.raises(InputError, match="cannot be matched"):
        rows(write(bare(coded.assign(more=frame["f1"]))), fitted.features, fitted.label)


def test_bad_rows_are_errors_or_left_out(frame, write):
    frame.loc[3, "f2"] = np.inf
    with pytest.raises(InputError, match="line 5, column 3"):
        rows(write(frame))
    assert 5 not in rows(write(frame), missing="drop").lines


def test_the_demo_keeps_its_notice():
    assert "synthesised" in rows("demo", ["mfcc1"], "accent").notice


@pytest.mark.parametrize("header", [["500", "250", "125"], ["500.0", "250.0", "125.0"]])
@pytest.mark.parametrize("title", ["", "Band levels\n"])
def test_numbers_as_names_are_a_header(header, title, frame, write, tmp_path):
    new, bands = frame[FEATURES[::-1]].set_axis(header, axis=1), ["125", "250", "500"]
    new.to_excel(tmp_path / "new.xlsx", index=False)
    for source in (write(title + new.to_csv(index=False)), tmp_path / "new.xlsx"):
        np.testing.assert_allclose(rows(source, bands).X, frame[FEATURES])
    with pytest.raises(InputError, match="no column '125'"):
        rows(write(new.rename(columns={header[2]: "1000"})), bands)


def test_a_row_of_small_whole_numbers_is_not_taken_for_numbered_names(write):
    assert len(rows(write("2,0,1\n1,1,0\n0,2,2\n"), ["0", "1", "2"]).X) == 3


@pytest.mark.parametrize(
    ("fitted", "positive", "new", "expected"),
    [
        (["1", "2"], None, ["1.0", "2.0", "3.0"], ["1", "2", "3.0"]),
        (["1.0", "2.5"], None, ["01", "2.50"], ["1.0", "2.5"]),
        (["1", "1.0"], None, ["1.00"], ["1.00"]),
        (["1", "2"], "2", ["1.0", "2.0"], ["not 2", "2"]),
        (["1.0", "2.0"], "2", ["1", "2"], ["not 2.0", "2.0"]),
        (["2", "2.0"], "2", ["2", "2.0"], ["2", "not 2"]),
    ],
)
def test_a_number_matches_a_class_however_it_is_written_unless_that_is_ambiguous(
    fitted, positive, new, expected, frame
):
    data = load(frame.assign(kind=fitted * 15), label="kind", positive=positive)
    assert load_rows(frame[: len(new)].assign(kind=new), data).labels.tolist() == expected
