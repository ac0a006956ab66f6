import csv
import io
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from accentsep import InputError
from accentsep.data import limits, load
from accentsep.runtime import memory


def text(frame, **options):
    return frame.to_csv(**{"index": False, "lineterminator": "\n", **options})


def each_line(frame, change):
    return "".join(change(line) + "\n" for line in text(frame).splitlines())


def after_header(frame, line):
    return text(frame).replace("\n", f"\n{line}\n", 1)


FORMS = {
    "comma": text,
    "semicolon": lambda f: text(f, sep=";"),
    "tab": lambda f: text(f, sep="\t"),
    "bar": lambda f: text(f, sep="|"),
    "runs of spaces": lambda f: each_line(f, lambda line: "  " + line.replace(",", "   ")),
    "decimal commas": lambda f: text(f, sep=";", decimal=","),
    "decimal commas, tabs": lambda f: text(f, sep="\t", decimal=","),
    "decimal commas, spaces": lambda f: text(f, sep=" ", decimal=","),
    "decimal commas, quoted": lambda f: text(f, decimal=","),
    "all quoted": lambda f: text(f, quoting=csv.QUOTE_ALL),
    "title": lambda f: "Accent study, 2014\n\n" + text(f),
    "title padded with separators": lambda f: "Accent study,,,\nRows,30,,\n,,,\n" + text(f),
    "title over spaces": lambda f: "Our accent study data\n" + text(f, sep=" "),
    "comments": lambda f: "# exported today\n# " + text(f),
    "sep line": lambda f: "sep=;\n" + text(f, sep=";"),
    "units": lambda f: after_header(f, "-,Hz,dB,(s)"),
    "no units": lambda f: after_header(f, "-,-,-,-"),
    "totals": lambda f: text(f) + "Total,1,2,3\n",
    "blank rows": lambda f: "\n" + after_header(f, "\n  \n,,,") + ",,,\n\n",
    "empty columns": lambda f: each_line(f, lambda line: f",{line.replace(',', ',,', 1)},,"),
    "some trailing separators": lambda f: text(f).replace("\nUS", ",\nUS"),
    "crlf": lambda f: text(f, lineterminator="\r\n"),
    "cr": lambda f: text(f, lineterminator="\r"),
    "no last line end": lambda f: text(f).rstrip(),
    "bom": lambda f: text(f).encode("utf-8-sig"),
    "utf-16": lambda f: text(f, sep="\t").encode("utf-16"),
    "windows-1252": lambda f: text(f).encode("cp1252"),
    "padded": lambda f: text(f).replace(",", " , "),
    "padded with tabs": lambda f: text(f).replace(",", ",\t"),
    "padded quotes": lambda f: text(f, quoting=csv.QUOTE_ALL).replace(",", ", "),
    "typeset minus": lambda f: text(f).replace("-", "\N{MINUS SIGN}"),
    "decomposed letter": lambda f: text(f).replace("ñ", "n\N{COMBINING TILDE}", 3),
    "label last": lambda f: text(f[["f1", "f2", "f3", "kind"]]),
    "saved index": lambda f: text(f, index=True),
    "R row names": lambda f: text(f, index=True, index_label=False, sep=" "),
    "joined files": lambda f: text(f[:12]) + text(f[12:]),
    "remarks": lambda f: text(f.assign(remark=['said "a, b"\nthen c', *[""] * 29])),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_form_reads_as_the_clean_table(form, frame, read):
    data = read(FORMS[form](frame))
    assert np.array_equal(data.X, frame[["f1", "f2", "f3"]])
    assert data.labels.tolist() == frame["kind"].tolist()
    assert data.fingerprint == load(frame).fingerprint


@pytest.mark.parametrize("separator", [",", ";", "\t", " "])
@pytest.mark.parametrize("title", ["", "Measurements\n"])
@pytest.mark.parametrize("order", [["kind", "f1", "f2", "f3"], ["f1", "f2", "f3", "kind"]])
def test_a_table_without_a_header_keeps_its_first_row(separator, title, order, frame, read):
    data = read(title + text(frame[order], header=False, sep=separator))
    assert np.array_equal(data.X, frame[["f1", "f2", "f3"]])
    assert data.label == f"column {order.index('kind') + 1}"


@pytest.mark.parametrize("header", [["0", "1", "2", "3"], ["class", "400", "410.5", "420"]])
def test_numbers_can_be_headings(header, frame, read):
    data = read(text(frame, header=header))
    assert (len(data.y), list(data.features)) == (30, header[1:])


def test_a_first_row_that_counts_is_not_taken_for_a_header(read):
    assert len(read("1,2,3,4,5,a\n5,1,3,2,2,a\n2,2,1,5,1,a\n1,1,1,1,1,b\n3,2,3,2,3,b\n").y) == 5


def arff(frame):
    head = "% A comment\n@RELATION t\n@attribute kind {Español,NA,US}\n"
    head += "".join(f"@attribute '{name}' numeric\n" for name in frame.columns[1:])
    rows = text(frame, header=False, quotechar="'", quoting=csv.QUOTE_NONNUMERIC)
    return f"{head}@data\n% Another\n{rows}"


def test_arff_quotes_escapes_and_comments(read):
    content = r"""@relation invented
@attribute 'F1\'' numeric % the first formant
@attribute "F 2" numeric
@attribute class {'Hawai\'i',US,'5% "RP", say'}
@data
310,2250,'Hawai\'i'
330,2190,"Hawai'i"
720,1210,US % checked, it's fine
760,1300,"US"% too
705,1260,'5% "RP", say'
"""
    data = read(content)
    assert data.features == ("F1'", "F 2")
    assert data.labels.tolist() == ["Hawai'i"] * 2 + ["US"] * 2 + ['5% "RP", say']
    for faulty in ("700,?,US", "700,US", "700,12o0,'US'"):
        with pytest.raises(InputError, match="line 11"):
            read(content + faulty)
        assert read(content + faulty, missing="drop").fingerprint == data.fingerprint


def saved(frame, method, **options):
    buffer = io.BytesIO()
    getattr(frame, method)(buffer, **options)
    return buffer.getvalue()


def test_every_format_gives_one_fingerprint(frame, read):
    frame = frame.round(8).assign(speaker=np.arange(30) // 5)
    expected = read(frame).fingerprint
    shuffled_index = frame.set_axis(np.random.default_rng(0).permutation(30))
    assert read(arff(frame)).fingerprint == expected
    assert read(saved(frame, "to_excel", startrow=2, startcol=1)).fingerprint == expected
    assert read(saved(shuffled_index, "to_parquet")).fingerprint == expected
    triple = (frame[["f1", "f2", "f3"]], frame["kind"].to_numpy(), list(frame["speaker"]))
    for data in (frame, frame.astype(str), frame.set_index("speaker"), triple):
        assert load(data).fingerprint == expected


def test_arrays_read_as_a_table_without_a_header(frame, read):
    pair = (frame.iloc[:, 1:].to_numpy(), frame["kind"].tolist())
    from_file = read(text(frame[["f1", "f2", "f3", "kind"]], header=False))
    assert load(pair).fingerprint == from_file.fingerprint


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ((np.ones((4, 2)), [0, 1]), "4 rows but the labels have shape"),
        ((np.ones(4), [0, 1, 0, 1]), "X of shape"),
        (([[1, 2], [3]], [0, 1]), "differ in length"),
        ((np.ones((2, 2)) * 1j, [0, 1]), "complex"),
        (([[1, 2], [3, np.nan]], [0, 1]), "row 2, column 2: the cell is empty"),
        ((np.ones((0, 2)), []), "no rows"),
        (None, "must be a path"),
    ],
)
def test_bad_arrays_are_refused(data, message):
    with pytest.raises(InputError, match=message):
        load(data)


def test_a_workbook_with_two_tables_needs_a_choice(frame, tmp_path):
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"Notes": ["Recorded indoors"]}).to_excel(book, sheet_name="cover")
        frame.to_excel(book, sheet_name="all", index=False)
        frame[:20].to_excel(book, sheet_name="some", index=False)
    with pytest.raises(InputError, match=r"sheets 'all', 'some'; choose one with `sheet`"):
        load(path)
    assert len(load(path, sheet="some").y) == 20
    with pytest.raises(InputError, match="only to workbooks"):
        load(sheet="some")


@given(
    arrays(float, (6, 3), elements=st.floats(-1e99, 1e99), unique=True),
    st.sampled_from([(",", "."), (";", ","), ("\t", ".")]),
)
def test_floats_come_back_exactly(write, X, dialect):
    X[0] = 0.5
    frame = pd.DataFrame(X, columns=list("abc")).assign(label=list("uuuvvv"))
    path = write(text(frame, sep=dialect[0], decimal=dialect[1]))
    assert np.array_equal(load(path, keep=tuple("abc")).X, X)


@pytest.mark.parametrize(
    "cells",
    [
        ["1,234.5", "12.25", "1,000,000"],
        ["1.234,5", "12,25", "1.000.000"],
        ["1 234,5", "12,25", "1 000 000"],
    ],
)
def test_thousands_marks(cells, read):
    rows = [f"{label};{cell}" for label in "ab" for cell in cells]
    assert read("\n".join(["label;x", *rows])).X[:3, 0].tolist() == [1234.5, 12.25, 1e6]


def test_an_ambiguous_mark_is_not_guessed(read):
    with pytest.raises(InputError, match=r"line 2.*decimal mark or a thousands mark"):
        read("label\tx\na\t1,234\nb\t2,500\na\t7\n")


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        ("", "the cell is empty"),
        ("1.2o", "'1.2o' is not a number"),
        ("NaN", "'NaN' is not a number"),
        ("-inf", "'-inf' is infinite"),
        ("1e200", "beyond the limit"),
        ("1,5", "not written like"),
        ("1,234", "thousands mark"),
    ],
)
@pytest.mark.parametrize(("row", "header"), [(0, False), (0, True), (17, True)])
def test_a_bad_cell_is_placed_or_left_out(cell, cause, row, header, frame, read, capsys):
    spoilt = frame.astype(object)
    spoilt.iloc[row, 2] = cell
    content = "Title\n\n" + text(spoilt, header=header)
    line = row + 3 + header
    with pytest.raises(InputError, match=rf"line {line}, column 3\b.*{re.escape(cause)}"):
        read(content)
    data = read(content, missing="drop")
    assert np.array_equal(data.X, frame.drop(index=row).iloc[:, 1:])
    assert f"Left out 1 row with missing or unusable cells (line {line})" in capsys.readouterr().err


@pytest.mark.parametrize("line", ["US,1,2", "US,1,2,3,4", "US,1,,2,3", "US", "US,NA,NA,NA"])
@pytest.mark.parametrize(("at", "header"), [(0, False), (1, True), (9, True), (31, True)])
def test_a_faulty_row_is_never_lost_silently(line, at, header, frame, read):
    lines = text(frame, header=header).splitlines()
    lines.insert(at, line)
    with pytest.raises(InputError, match=rf"line {at + 1}\b"):
        read("\n".join(lines))
    assert len(read("\n".join(lines), missing="drop").y) == 30


def test_lines_count_the_line_ends_inside_quotes(read):
    data = read('label,x,note\na,1.5,"one\ntwo"\n\nb,2.5,three\n')
    assert data.lines.tolist() == [2, 5]


def test_numbers_with_units_are_not_passed_over_as_text(frame, read):
    with pytest.raises(InputError, match=r"column 5 \('pitch'\): '100 Hz' is not a number"):
        read(frame.assign(pitch=[f"{100 + n} Hz" for n in range(30)]))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no rows"),
        ("label,x,y\n", "no rows"),
        (bytes(range(256)), "not a table in a known format"),
        (b"PK\x03\x04 cut off", "damaged workbook"),
        (b"PAR1 cut off", "damaged Parquet"),
        ('{"a": [1, 2]}', "JSON"),
        ("@relation r\n@attribute x real\n@data\n{0 1}\n", "sparse"),
        ("@relation r\n@attribute x real\n", "lacks"),
        ('x,label\n1.5,a\n2.5,"b\n3.5,a\n4.5,b\n', "line 3: a quotation mark is not closed"),
        ("label,x,y,z\na,1.5,2.5\nb,2.5,1.5\na,1.5,2.5\n", "the header has 4 names"),
        ("x,label\n1.5,2.5,a\n2.5,1.5,b\n3.5,2.5,a\n", "the header has 2 names"),
    ],
)
def test_what_is_no_table_is_refused(content, message, read):
    with pytest.raises(InputError, match=message):
        read(content)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"absent\.csv does not exist"):
        load(tmp_path / "absent.csv")


@pytest.mark.parametrize("limit", ["ROWS", "COLUMNS", "CLASSES", "FILE_BYTES"])
def test_limits(limit, frame, read, monkeypatch):
    monkeypatch.setattr(limits, limit, 2)
    with pytest.raises(InputError, match="limit"):
        read(frame, label="kind")


def test_a_file_too_large_for_memory_is_refused_unread(tmp_path, monkeypatch):
    monkeypatch.setattr(memory, "available_memory", lambda: 10**8)
    with (tmp_path / "big.csv").open("wb") as stream:
        stream.truncate(10**8)
    with pytest.raises(InputError, match=r"Reading big\.csv needs about"):
        load(tmp_path / "big.csv")


@given(st.text('01.,;\t "\n-ae#', max_size=60))
def test_any_text_gives_a_table_or_a_one_line_error(read, content):
    try:
        outcome = read(content)
    except InputError as error:
        outcome = str(error)
    assert "\n" not in outcome if isinstance(outcome, str) else np.isfinite(outcome.X).all()


def test_describing_imports_nothing_heavy():
    heavy = ["mlflow", "numba", "sklearn", "matplotlib", "av", "scipy", "python_calamine", "pooch"]
    code = (
        "import sys, accentsep; accentsep.run_describe().findings;"
        f"print([name for name in {heavy} if name in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
