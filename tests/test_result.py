import csv
import io

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mlflow.utils.validation import _validate_metric_name

from accentsep.runtime.serialise import csv_bytes, large_csv_bytes
from accentsep.tracking.runs import markdown, safe_key


@pytest.mark.parametrize("write", [csv_bytes, large_csv_bytes])
def test_no_cell_or_heading_can_run_as_a_formula(write):
    frame = pd.DataFrame({"=head": ["=1+1", "@SUM(A1)", "-1", "-x", "plain"], "n": [-1.5] * 5})
    rows = list(csv.reader(io.StringIO(write(frame).decode())))
    assert [row[0] for row in rows] == ["'=head", "'=1+1", "'@SUM(A1)", "-1", "'-x", "plain"]
    assert rows[1][1] == "-1.5"


names = st.text("ab./ $<é\\:\n", min_size=1, max_size=6) | st.text(min_size=1, max_size=300)


@given(names, names)
def test_any_names_make_valid_and_distinct_metric_keys(first, second):
    for key in (first, f"recall/{first}"):
        _validate_metric_name(safe_key(key))
    assert (safe_key(first) == safe_key(second)) == (first == second)


def test_descriptions_hold_no_markup():
    assert not set("<>[]*`") & set(markdown(["<img src=x> [a](b) *c* `d`"]))
