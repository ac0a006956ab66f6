"""From recordings to unseen speakers, beside the usual recipe for Whisper and eGeMAPS.

`python -m experiments.benchmarks.recordings [accents emodb sounds]` needs the encoders extra,
`pip install opensmile`, and the corpora in ACCENTSEP_DATA_DIR. Every score is nested, on the same
five outer folds. The peers' features are kept in accentsep's cache folder, as its own are.
"""

import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, StratifiedGroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from accentsep import run_evaluate
from accentsep.audio.cache import location
from accentsep.audio.decoding import decode, to_mono
from accentsep.data import Dataset, load
from accentsep.validation.splits import make_folds
from experiments.benchmarks.harness import scratch_folder, table
from experiments.benchmarks.usual_encoder import RATE, usual_whisper

SPEECH = {"accents": {}, "emodb": {"parse": "path=^(?P<speaker>..)...(?P<label>.)"}}


def egemaps(path: Path) -> np.ndarray:
    from opensmile import FeatureSet, Smile

    return Smile(FeatureSet.eGeMAPSv02)(to_mono(*decode(path), RATE).clip(-1, 0.9999), RATE).ravel()


def peer_features(measure: Callable[[Path], np.ndarray], paths: list[Path]) -> np.ndarray:
    folder = location()[0].with_name("benchmarks") / measure.__name__
    folder.mkdir(parents=True, exist_ok=True)
    for path in paths:
        if not (folder / f"{path.stem}.npy").exists():
            np.save(folder / f"{path.stem}.npy", measure(path))
    return np.array([np.load(folder / f"{path.stem}.npy") for path in paths], dtype=float)


def peer_accuracy(X: np.ndarray, data: Dataset) -> float:
    """Of a tuned SVM or a tuned logistic regression, whichever turns out better."""
    groups = np.arange(len(X)) if data.groups is None else data.groups
    grids = [
        (SVC(), {"svc__C": [1, 10, 100], "svc__gamma": np.array([0.1, 0.3, 1]) / X.shape[1]}),
        (LogisticRegression(max_iter=1000), {"logisticregression__C": [0.01, 0.1, 1, 10]}),
    ]
    right = np.zeros(len(grids))
    for train, test in make_folds(data, 5, 0):
        for at, (model, grid) in enumerate(grids):
            tuned = GridSearchCV(
                make_pipeline(StandardScaler(), model), grid, cv=StratifiedGroupKFold(3)
            )
            tuned.fit(X[train], data.y[train], groups=groups[train])
            right[at] += np.sum(tuned.predict(X[test]) == data.y[test])
    return right.max() / len(X)


def our_accuracy(data: Dataset) -> float:
    split = data.splits[-1]
    with scratch_folder():
        return run_evaluate(data=data, split=split).scores[split]["accentsep"]["accuracy"]


def speech(name: str) -> None:
    data = load(table(name), **SPEECH[name])
    paths = [table(name) / path for path in data.text["path"]]
    print(f"{name}: accentsep {our_accuracy(data):.3f}", flush=True)
    for measure in (egemaps, usual_whisper):
        accuracy = peer_accuracy(peer_features(measure, paths), data)
        print(f"{name}: {measure.__name__} {accuracy:.3f}", flush=True)


def sounds() -> None:
    for window in (4.5, 1):
        source = table("sounds/manifest.csv")
        data = load(source, extract="pitch", window=window, hop=1, group="source")
        print(f"sounds: error on {window} s windows {1 - our_accuracy(data):.3f}", flush=True)


if __name__ == "__main__":
    for corpus in sys.argv[1:] or [*SPEECH, "sounds"]:
        sounds() if corpus == "sounds" else speech(corpus)
