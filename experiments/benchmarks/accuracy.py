"""The default model against tuned baselines and AutoML, on fixed splits of the public tables.

    python -m experiments.benchmarks.accuracy FOLDER [TABLE ... | further]

FOLDER keeps the splits and each model's held-out probabilities and processor time, so a second call
computes only what is missing. `automl.py` adds AutoGluon's and FLAML's.
"""

import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd

import accentsep
from accentsep.validation.scores import score
from accentsep.validation.splits import array_folds
from experiments.benchmarks.further_tables import FURTHER, read_further
from experiments.benchmarks.harness import scratch_folder, table

TUNED_ON = ("accents", "vowels", "parkinsons", "wine", "wdbc")
KEPT_APART = ("sonar", "gtzan", "pendigits-tes", "pendigits", "letter")
MODELS = ("accentsep", "svm", "logistic", "forest")


def read(name: str) -> tuple[pd.DataFrame, pd.Series, pd.Series | None, int | None]:
    """Features, labels, groups, and where the test rows begin if the table has its own split."""
    if name in FURTHER:
        return *read_further(name), None, None
    bare = {"header": None}
    files, options, label, others = {
        "accents": (["accent-mfcc-data-1.csv"], {}, "language", []),
        "vowels": (["vowel-context.data"], bare, 13, [0, 1, 2]),
        "parkinsons": (["parkinsons.data"], {}, "status", ["name"]),
        "wine": (["winequality-red.csv"], {"sep": ";"}, "quality", []),
        "wdbc": (["wdbc.data"], bare, 1, [0]),
        "sonar": (["sonar.csv"], bare, 60, []),
        "gtzan": (["gtzan_data.csv"], {}, "label", ["filename"]),
        "pendigits-tes": (["pendigits.tes"], bare, 16, []),
        "pendigits": (["pendigits.tra", "pendigits.tes"], bare, 16, []),
        "letter": (["letter-recognition.data"], bare, 0, []),
    }[name]
    frame = pd.concat([pd.read_csv(table(file), **options) for file in files])
    groups = frame[1] if name == "vowels" else frame["name"].str[:-2] if "name" in frame else None
    first_test = {"pendigits": 7494, "letter": 16_000}.get(name)
    return frame.drop(columns=[label, *others]), frame[label], groups, first_test


def save_split(name: str, path: Path) -> None:
    features, labels, groups, first_test = read(name)
    X, y = features.to_numpy(float), pd.factorize(labels, sort=True)[0]
    known = {} if groups is None else {"groups": pd.factorize(groups)[0]}
    rows = np.arange(len(y))
    folds = (
        [np.split(rows, [first_test])]
        if first_test
        else array_folds(X, y, known.get("groups"), 5, 0)
    )
    fold_of = np.full(len(y), -1)
    for number, (_, test) in enumerate(folds):
        fold_of[test] = number
    np.savez(
        path, X=X, y=y, fold=fold_of, train=[np.isin(rows, train) for train, _ in folds], **known
    )


def predict(path: Path, model: str) -> None:
    saved = dict(np.load(path))
    folds = [
        (np.flatnonzero(train), np.flatnonzero(saved["fold"] == number))
        for number, train in enumerate(saved["train"])
    ]
    data = saved["X"], saved["y"], saved.get("groups")
    grouping = {} if "groups" in saved else {"group": "none"}
    with scratch_folder():
        accentsep.run_evaluate(models="majority")  # imports and the store's creation are not timed
        start = time.process_time()
        found = accentsep.run_evaluate(data=data, cv=folds, models=model, workers=1, **grouping)
        seconds = time.process_time() - start
    probabilities = found.predictions.filter(like="p(").reindex(
        range(len(saved["y"])), fill_value=0
    )
    np.save(path.with_suffix(f".{model}.npy"), probabilities.to_numpy())
    path.with_suffix(f".{model}.seconds").write_text(str(seconds / len(folds)))


def scores(path: Path) -> pd.DataFrame:
    saved = np.load(path)
    y, tested = saved["y"], saved["fold"] >= 0
    found = {
        file.suffixes[-2][1:]: np.load(file) for file in path.parent.glob(f"{path.stem}.*.npy")
    }
    found["frequencies"] = np.tile(np.bincount(y) / len(y), (len(y), 1))
    with np.errstate(divide="ignore"):
        rows = {
            name: score(y[tested], np.log(each[tested]))._asdict() for name, each in found.items()
        }
    for file in path.parent.glob(f"{path.stem}.*.seconds"):
        rows[file.suffixes[-2][1:]]["seconds a fold"] = float(file.read_text())
    return pd.DataFrame(rows).reindex(["error", "log_loss", "seconds a fold"])


def main(folder: Path, names: list[str]) -> None:
    folder.mkdir(exist_ok=True)
    results = {}
    for name in FURTHER if names == ["further"] else names or (*TUNED_ON, *KEPT_APART):
        if not (path := folder / f"{name}.npz").exists():
            save_split(name, path)
        for model in MODELS:
            if not path.with_suffix(f".{model}.npy").exists():
                predict(path, model)
        results[name] = scores(path)
    frame = pd.concat(results).swaplevel().sort_index(level=0, sort_remaining=False)
    print(frame.round(4).to_string())
    ratios = np.log(frame[frame["svm"] > 0].div(frame["svm"], axis=0))
    for title, tables in (("tuned on", TUNED_ON), ("kept apart", KEPT_APART), ("all", results)):
        own = ratios[ratios.index.isin(list(tables), level=1)]
        if own.empty:
            continue
        print(f"\nAgainst the SVM, geometric mean, {title}:")
        print(np.exp(own.groupby(level=0).mean()).round(3).to_string())


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), sys.argv[2:])
