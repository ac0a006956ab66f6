"""What format version 1 stored must open for ever. Never regenerate the files in `formats/`.

`folder.tar.xz` is a whole working folder that version 0.1.0 wrote (see `make.py` beside it), and
`folder.json` holds what that version answered. The loose files come from a three-trial study of
`support.blobs(rows=8)`. All the data is synthesised.
"""

import io
import json
import shutil
import sys
import tarfile
from pathlib import Path

import numpy as np
import pytest

import accentsep
from accentsep.models.model import Model
from accentsep.runtime.serialise import npz_bytes
from accentsep.tracking.store import Store
from tests.support import all_runs, assert_stores_agree, call, course, dump

STORED = Path(__file__).parent / "formats" / "1"
EXPECTED = json.loads((STORED / "expected.json").read_text())
RELEASED = json.loads((STORED / "folder.json").read_text())
STUDIES = {key: study["result"] for key, study in RELEASED["studies"].items()}

# MLflow runs the copy of the code inside the model, unless accentsep is already imported.
LOAD = """
import sys, mlflow, pandas
if sys.argv[2] == "installed":
    import accentsep
frame = mlflow.pyfunc.load_model(sys.argv[1]).predict(pandas.read_csv("new.csv"))
assert ("code" in sys.modules["accentsep"].__file__) == (sys.argv[2] == "bundled")
print(frame.to_json(orient="values", double_precision=15))
"""


@pytest.fixture
def released(folder):
    """The released folder, unpacked somewhere other than where it was made."""
    with tarfile.open(STORED / "folder.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder


def model_folder(place):
    return next(place.rglob(STUDIES["named"]["model_uri"].removeprefix("models:/"))) / "artifacts"


def assert_predicts(cli, key, model, data="new.csv", tolerance=1e-9):
    result = cli("predict", "--model", model, "--data", data, "--json").json
    expected = RELEASED["predictions"][key]
    assert (result["labels"], result["classes"]) == (expected["labels"], expected["classes"])
    assert np.array(result["probabilities"]) == pytest.approx(
        np.array(expected["probabilities"]), abs=tolerance
    )


def test_released_studies_are_listed_with_their_best_trials(cli, released):
    listed = {row["study"]: row for row in cli("studies", "--json").json["studies"]}
    for study in STUDIES.values():
        for key in ("finished_trials", "best_value", "best_run_id", "run_id"):
            assert listed[study["study"]][key] == study[key]
        assert study["best_params"].items() <= listed[study["study"]]["best_params"].items()


def test_released_models_predict_by_every_name_and_the_database_is_only_read(cli, released):
    before, named = dump("mlflow.db"), STUDIES["named"]
    names = [
        named[key] for key in ("study", "run_id", "best_run_id", "model_uri", "registered_uri")
    ]
    weights = f"runs:/{named['best_run_id']}/weights.npz"
    for model in (*names, "models:/pinned/latest", weights, model_folder(released)):
        assert_predicts(cli, "named", model)
    assert_predicts(cli, "default", STUDIES["default"]["study"])
    assert dump("mlflow.db") == before


@pytest.mark.parametrize("data", ["vowels", "vowels.csv"])
def test_a_released_model_of_audio_takes_recordings_and_its_table(cli, released, data):
    assert_predicts(cli, "audio", "audio", data, tolerance=1e-4)


@pytest.mark.parametrize("code", ["bundled", "installed"])
def test_mlflow_loads_a_released_model(released, code):
    Store()  # mends the paths
    loaded = call([sys.executable, "-P", "-c", LOAD, "models:/pinned/1", code])
    assert loaded.returncode == 0, loaded.stderr
    rows, expected = json.loads(loaded.stdout), RELEASED["predictions"]["named"]
    assert [row[0] for row in rows] == expected["labels"]
    assert np.array([row[1:] for row in rows]) == pytest.approx(np.array(expected["probabilities"]))


@pytest.mark.parametrize("key", STUDIES)
def test_a_released_study_resumes_as_if_it_had_never_stopped(cli, released, key):
    command, longer = (RELEASED["studies"][key][part] for part in ("command", "longer"))
    result = cli(*command.split(), "--n-trials", len(longer), "--json").json
    assert (result["study"], result["run_id"]) == (STUDIES[key]["study"], STUDIES[key]["run_id"])
    assert_stores_agree(Store().client, result, len(longer))
    for (_, params, values), expected in zip(course(result), longer, strict=True):
        assert params == pytest.approx(expected["params"])
        assert values == pytest.approx(expected["values"])


def test_a_finished_released_study_keeps_its_model_and_its_version(cli, released):
    result = cli(*RELEASED["studies"]["named"]["command"].split(), "--n-trials", 4, "--json").json
    for key in ("model_uri", "registered_uri"):
        assert result[key] == STUDIES["named"][key]


def test_a_released_analysis_reopens_and_does_only_what_it_lacks(cli, released):
    command, expected = RELEASED["analysis"]["command"].split(), RELEASED["analysis"]["result"]
    client = Store().client
    client.delete_run(expected["runs"]["scatter"])
    before = {run.info.run_id for run in all_runs(client)}
    result = cli(*command, "--json").json
    redone = result["runs"]["scatter"]
    assert {run.info.run_id for run in all_runs(client)} == before | {redone}
    assert result["runs"] == expected["runs"] | {"scatter": redone}
    for key in ("run_id", "study", "model_uri", "scores"):
        assert result[key] == expected[key]
    assert expected["findings"][0] == result["findings"][0]
    assert Path(result["report"]).is_relative_to(released)
    page = Path(result["report"]).read_text(encoding="utf-8")
    assert "78% of rows from new speakers right" in result["answer"][1]
    assert all(text in page for text in (result["answer"][1], "image/png", "image/svg"))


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
        Model.from_bytes(npz_bytes(arrays | {"format_version": 99}))
    (folder / "mlruns/studies").mkdir(parents=True)
    journal = (
        (STORED / "s.journal").read_text().replace('"format_version":1', '"format_version":99')
    )
    (folder / "mlruns/studies/s.journal").write_text(journal)
    assert "later accentsep" in accentsep.run_studies().unreadable[0]
    with pytest.raises(accentsep.InputError, match="later accentsep"):
        accentsep.run_search(study="s")
