"""What format version 1 stored must open for ever. Never regenerate the files in `formats/`.

They come from a three-trial study of `support.blobs(rows=8)`, which is synthesised.
"""

import io
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import accentsep
from accentsep.models.model import Model
from accentsep.runtime.serialise import npz_bytes

STORED = Path(__file__).parent / "formats" / "1"
EXPECTED = json.loads((STORED / "expected.json").read_text())


def test_stored_weights_predict_as_they_did():
    model = Model.from_bytes((STORED / "weights.npz").read_bytes())
    log_proba = model.log_proba(np.array(EXPECTED["rows"]))
    assert log_proba == pytest.approx(np.array(EXPECTED["log_proba"]), rel=1e-9, abs=1e-12)


def test_a_stored_study_opens_whole(folder):
    (folder / "mlruns/studies").mkdir(parents=True)
    shutil.copy(STORED / "s.journal", folder / "mlruns/studies")
    (study,) = accentsep.run_studies().studies
    assert EXPECTED["study"].items() <= study.items()


def test_later_formats_are_refused_rather_than_misread(folder):
    arrays = dict(np.load(io.BytesIO((STORED / "weights.npz").read_bytes())))
    with pytest.raises(accentsep.InputError, match="later accentsep"):
        Model.from_bytes(npz_bytes(arrays | {"format_version": 2}))
    (folder / "mlruns/studies").mkdir(parents=True)
    journal = (STORED / "s.journal").read_text().replace('"format_version":1', '"format_version":2')
    (folder / "mlruns/studies/s.journal").write_text(journal)
    with pytest.raises(accentsep.InputError, match="later accentsep"):
        accentsep.run_studies()
