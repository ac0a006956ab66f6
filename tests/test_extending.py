"""A new model family, feature set or command is one file in a copy of the package."""

import json
import shutil

from tests.audio.test_feature_sets import TOY as FEATURE_SET
from tests.sounds import save, save_corpus, vowel
from tests.support import ACCENTSEP, PROJECT, call, environment, open_study

FAMILY = """
import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import log_softmax

from accentsep.models.families import Family
from accentsep.models.parameters import choice, log_range


class NearestMean:
    def __init__(self, power=2.0):
        self.power = power

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        self.means_ = np.array([X[y == name].mean(axis=0) for name in self.classes_])
        return self

    def predict_log_proba(self, X):
        return log_softmax(-cdist(X, self.means_, "minkowski", p=float(self.power)), axis=1)

    def to_arrays(self):
        return vars(self)

    @classmethod
    def from_arrays(cls, arrays):
        self = cls()
        vars(self).update(arrays)
        return self


class Centroid(Family):
    name, title = "centroid", "nearest mean"
    stored = {"centroid": NearestMean}

    def parameters(self, request):
        power = log_range("power", 1.0, 4.0, when={"metric": ["minkowski"]})
        return [choice("metric", ["euclidean", "minkowski"]), power]

    def build(self, params, size):
        return [NearestMean(params.get("power", 2.0))]


CENTROID = Centroid()
"""

COMMAND = '''
from dataclasses import dataclass
from typing import Unpack

from accentsep.api import tracked
from accentsep.options import Source, TrackedOptions
from accentsep.result import TrackedResult


@dataclass(kw_only=True)
class CountResult(TrackedResult):
    cells: int

    def summarise(self):
        from accentsep.report.summary import Summary

        return Summary("Count", [f"{self.cells} cells."], metrics={"cells": self.cells})


@tracked
def run_count(*, data: Source = "demo", times: int = 1, **options: Unpack[TrackedOptions]):
    """Count the cells."""
    return CountResult(cells=times * data.X.size)
'''


def test_toys_of_one_file_each_are_searched_saved_and_predicted_with(client, folder):
    package = shutil.copytree(PROJECT / "accentsep", folder / "copy/accentsep")
    (package / "models/families/centroid.py").write_text(FAMILY)
    (package / "audio/feature_sets/toy.py").write_text(FEATURE_SET)
    (package / "commands/count.py").write_text(COMMAND)

    def run(*words):
        done = call([*ACCENTSEP, *words, "--json"], env=environment(PYTHONPATH=str(package.parent)))
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    rows = run("features", save_corpus(folder / "corpus", takes=5), "--extract", "toy")["rows"]
    options = ["--data", "features.csv", "--models", "centroid", "--n-trials", 4]
    study = run("search", *options, "--study", "toy")
    for trial in open_study("toy", study["storage"]).trials:
        assert ("power" in trial.params) == (trial.params["metric"] == "minkowski")
    new = save(folder / "new.flac", vowel("ee", 110), 44100)
    assert run("predict", "--model", study["model_uri"], "--data", new)["labels"] == ["ee"]
    counted = run("count", "--data", "features.csv", "--times", 2)
    assert client.get_run(counted["run_id"]).data.metrics["cells"] == counted["cells"] == 6 * rows
