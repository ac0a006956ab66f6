"""AutoGluon and FLAML on fixed folds. They get an environment of their own, without accentsep:

    python -m venv automl
    automl/bin/pip install "autogluon.tabular[lightgbm,catboost]" "flaml[automl]"
    automl/bin/pip install --upgrade xgboost-cpu  # AutoGluon skips the older one that FLAML brings
    automl/bin/python experiments/benchmarks/automl.py FOLDER

FOLDER holds the tables that `experiments.benchmarks.accuracy` saved. Each gets `NAME.PEER.npy`
with the held-out probabilities, and finished ones are skipped.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd


def autogluon(X, y, groups, new):
    from autogluon.tabular import TabularPredictor

    frame = pd.DataFrame(X).rename(columns=str).assign(label=y)
    tuning = None
    if groups is not None:  # it must not validate on speakers that it trains on
        held = np.isin(groups, np.unique(groups)[::5])
        frame, tuning = frame[~held], frame[held]
    with tempfile.TemporaryDirectory() as folder:
        kind = "binary" if len(set(y)) == 2 else "multiclass"
        model = TabularPredictor("label", problem_type=kind, path=folder, verbosity=0)
        model.fit(frame, tuning, time_limit=20, num_cpus=1)
        found = model.predict_proba(pd.DataFrame(new).rename(columns=str))
    return found.columns.to_numpy(int), found.to_numpy()


def flaml(X, y, groups, new):
    from flaml import AutoML

    split = {} if groups is None else {"split_type": "group", "groups": groups}
    if split and len(set(y)) == 2:  # its default, the AUC, fails on a fold of one class
        split["metric"] = "accuracy"
    model = AutoML(verbose=0, n_jobs=1, seed=0)
    model.fit(X, y, task="classification", time_budget=10, **split)
    return np.unique(y), model.predict_proba(new)


def main(folder):
    for path in sorted(folder.glob("*.npz")):
        table = dict(np.load(path))
        X, y, groups, fold_of = table["X"], table["y"], table.get("groups"), table["fold"]
        for peer in (autogluon, flaml):
            if (output := path.with_suffix(f".{peer.__name__}.npy")).exists():
                continue
            probabilities, start = np.zeros((len(y), y.max() + 1)), time.process_time()
            for fold in range(fold_of.max() + 1):
                train, test = table["train"][fold], fold_of == fold
                known = None if groups is None else groups[train]
                classes, found = peer(X[train], y[train], known, X[test])
                probabilities[np.ix_(test, classes)] = found
            np.save(output, probabilities)
            seconds = (time.process_time() - start) / (fold_of.max() + 1)
            output.with_suffix(".seconds").write_text(str(seconds))
            print(output.name, flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
