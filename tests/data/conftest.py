import numpy as np
import pandas as pd
import pytest

from accentsep.data import load


@pytest.fixture
def frame():
    """30 rows sorted by class, whose labels are the kind that readers tend to spoil."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(0, 10, (30, 3)), columns=["f1", "f2", "f3"])
    table.insert(0, "kind", np.repeat(["Español", "NA", "US"], 10))
    return table


@pytest.fixture
def write(tmp_path):
    def write(content, name="table.csv"):
        if isinstance(content, pd.DataFrame):
            content = content.to_csv(index=False, lineterminator="\n")
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def read(write):
    """Load text, bytes or a frame by way of a file."""
    return lambda content, **options: load(write(content), **options)
