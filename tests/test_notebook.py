import base64
import io
import re
import sys

import nbformat
import pytest
from nbclient import NotebookClient

from accentsep.runtime.console import progress
from tests.support import PROJECT, environment


def test_the_example_notebook_runs_and_its_results_show_themselves(folder):
    notebook = nbformat.read(PROJECT / "examples/vowels.ipynb", as_version=4)
    NotebookClient(notebook, timeout=240).execute(env=environment(IPYTHONDIR=str(folder)))
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    result, plot, table, labels = (each["data"] for each in outputs if "data" in each)
    assert "Unseen speakers: expect" in result["text/html"]
    assert result["text/html"].count("<img") == 4
    (source,) = re.findall(r'base64,([^"]+)', plot["text/html"])
    assert b"Four front vowels" in base64.b64decode(source)
    assert "Pillai score</th>" in table["text/html"]
    assert "['heed', 'had']" in labels["text/plain"]
    assert (folder / "confusions.pdf").read_bytes().startswith(b"%PDF")
    assert not [each for each in outputs if "Traceback" in each.get("text", "")]


@pytest.mark.parametrize("is_terminal", [True, False])
def test_a_progress_bar_counts_in_a_terminal_and_stays_out_of_a_log(monkeypatch, is_terminal):
    stream = io.StringIO()
    stream.isatty = lambda: is_terminal
    monkeypatch.setattr(sys, "stderr", stream)
    with progress(None, "Trials", total=60, initial=7) as bar:
        bar.refresh()
    assert ("Trials: 7 of 60" in stream.getvalue()) == bool(stream.getvalue()) == is_terminal
