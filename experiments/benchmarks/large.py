"""Tables of thousands of rows: a default study, its model's predictions, and `analyze`."""

import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import scale
from sklearn.svm import SVC

import accentsep
from accentsep.runtime.workers import warm_up, worker_count
from accentsep.validation.splits import array_folds
from experiments.benchmarks.accuracy import read
from experiments.benchmarks.harness import Row, command, same_work, scratch_folder, table, timed

PROJECT = Path(__file__).resolve().parents[2]
RELEASE = "988e9b8"
PLAIN_TRIALS = [
    {"gamma": 0.02, "n_components": 40, "covariance": "basic"},
    {"gamma": 0.06, "n_components": 120, "covariance": "common"},
]


def _rows(name: str, most: int = 3000) -> tuple[np.ndarray, np.ndarray]:
    features, labels, _, _ = read(name)
    return scale(features.to_numpy(float)[:most]), np.unique(labels[:most], return_inverse=True)[1]


def _search(X: np.ndarray, y: np.ndarray):
    """The seconds and result of a default study, with its summary and model, without imports."""
    accentsep.run_search(n_trials=2, experiment="warm-up")
    warm_up(worker_count(None), "accentsep.search.objectives.held_out")
    before = _megabytes()
    seconds, study = timed(lambda: accentsep.run_search(data=(X, y), group="none"), 1, False)
    return seconds, study, _megabytes() - before


def _megabytes() -> float:
    return sum(path.stat().st_size for path in Path().rglob("*") if path.is_file()) / 1e6


def study() -> Iterator[Row]:
    from experiments.benchmarks import usual_stack

    for name in ("pendigits", "letter"):
        X, y = _rows(name)
        with scratch_folder():
            seconds, found, size = _search(X, y)
            folds = array_folds(X, y, None, 5, 0)
            plain = usual_stack.study(X, y, folds, PLAIN_TRIALS, Path.cwd() / "usual")
        peer = np.mean([trial.duration.total_seconds() for trial in plain])
        work = f"A trial of a default study of 3,000 rows of {name}"
        remark = f"{found.finished_trials} trials in {seconds:.1f} s and {size:.0f} MB"
        yield Row(work, "the usual stack", seconds / found.finished_trials, peer, 20, 50, remark)


def prediction() -> Iterator[Row]:
    """The rows are the table's own with synthesised noise."""
    random = np.random.default_rng(0)
    for name in ("accents", "gtzan", "pendigits", "letter"):
        X, y = _rows(name)
        rows = random.choice(X, 100_000) + 0.1 * random.normal(size=(100_000, X.shape[1]))
        grid = {"C": [1, 10, 100], "gamma": np.array([0.1, 0.3, 1, 3]) / X.shape[1]}
        svm = GridSearchCV(SVC(), grid, cv=3).fit(X, y)
        with scratch_folder():
            _, found, _ = _search(X, y)
        (ours, mine), (peer, theirs) = (
            timed(lambda model=model, rows=rows: model.predict(rows), 2, False)
            for model in (found.model, svm)
        )
        same_work(np.mean(mine == theirs) > 0.7, "the labels differ")
        work = f"100,000 rows by a blend of {len(found.blend)}, from {len(y):,} rows of {name}"
        yield Row(work, "a tuned SVC", ours, peer, 1, 3)


def analyze() -> Iterator[Row]:
    """The first release is taken from git's history. Each side starts in a new folder."""
    words = ["analyze", "--data", table("letter-recognition.data")]
    with scratch_folder():
        ours = command(*words)
    with scratch_folder():
        archive = subprocess.check_output(["git", "-C", PROJECT, "archive", RELEASE, "accentsep"])
        subprocess.run(["tar", "-x"], input=archive, check=True)
        os.environ["PYTHONPATH"] = str(Path.cwd())
        version = subprocess.check_output([sys.executable, "-m", "accentsep", "--version"])
        same_work(b"0.1.0" in version, "the release was not imported")
        command("perceptron")  # compiled once, as an installation's is
        peer = command(*words)
    remark = f"peak memory {ours.peak / 1e6:,.0f} MB against {peer.peak / 1e6:,.0f} MB"
    yield Row("analyze on 20,000 rows", "version 0.1.0", ours.seconds, peer.seconds, 3, 6, remark)


CASES = {"large-study": study, "blend-prediction": prediction, "large-analysis": analyze}
