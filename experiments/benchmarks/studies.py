"""Tracked trials per second, long studies, and growth with the size of the table."""

import json
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

import accentsep
import accentsep.tracking  # turns MLflow's telemetry off for both sides
from accentsep.runtime.workers import warm_up, worker_count
from experiments.benchmarks.harness import Row, command, same_work, scratch_folder, table, timed

ACCENT = "accent-mfcc-data-1.csv"
RANGES = {"split": "rows", "gamma_range": (0.001, 0.1), "components_range": (2, 160)}
AS_THE_PEER = {"ridge": 0, "no_calibration": True, "objective": "error", "blend": 1}
SEARCHED = ["gamma", "n_components", "covariance"]


def _search(**options) -> tuple[float, pd.DataFrame]:
    """Seconds a trial, with the study's summary and model included, and the table of trials."""
    warm_up(worker_count(options.get("workers")), "accentsep.search.objectives.held_out")
    seconds, result = timed(lambda: accentsep.run_search(**options), repeats=1, warm_up=False)
    return seconds / result.finished_trials, result.tables["trials"].frame


def _against_the_usual_stack(name: str, n_trials: int, every: int, targets: dict) -> Iterator[Row]:
    """The usual stack runs each `every`th of the trials that accentsep chose."""
    from accentsep.data import load
    from accentsep.validation.splits import make_folds
    from experiments.benchmarks import usual_stack

    path, shrinkage = table(name), usual_stack.SHRINKAGE
    data = load(path)
    options = {
        "data": path,
        "method": "generative",
        "shrinkage": shrinkage,
        **RANGES,
        **AS_THE_PEER,
    }
    with scratch_folder():
        _search(**options, study="warm-up", n_trials=2)
        ours = {w: _search(**options, study=f"w{w}", n_trials=n_trials, workers=w) for w in targets}
        trials = ours[None][1].iloc[::every]
        folds = make_folds(data, 5, 0, "rows")
        chosen = trials[SEARCHED].to_dict("records")
        theirs = usual_stack.study(data.X, data.y, folds, chosen, Path.cwd() / "usual")
    gaps = np.abs(trials["cv_error"] - [trial.value for trial in theirs])
    same_work(gaps[trials["covariance"] == "common"].fillna(0).lt(0.02).all(), "the errors differ")
    peer = float(np.mean([trial.duration.total_seconds() for trial in theirs[1:]]))
    for workers, (must, goal) in targets.items():
        work = f"A tracked trial, {name}, {'one worker' if workers else 'default workers'}"
        yield Row(work, "the usual stack", ours[workers][0], peer, must, goal)


def trials() -> Iterator[Row]:
    yield from _against_the_usual_stack(ACCENT, 300, 3, {None: (5, 10), 1: (3, 5)})


def trials_large() -> Iterator[Row]:
    yield from _against_the_usual_stack("pendigits.tes", 16, 2, {None: (4, 10)})


def default_search() -> Iterator[Row]:
    with scratch_folder():
        _search(data=table(ACCENT), n_trials=2, seed=1)
        for name, split, must in (
            (ACCENT, "groups", 1),
            (ACCENT, "rows", 1),
            ("gtzan_data.csv", "rows", None),
        ):
            options = {"data": table(name), "split": split, "n_trials": 60}
            trained, generative = _search(**options)[0], _search(**options, method="generative")[0]
            work = f"A trial of the default search, {name}, {split} held out"
            yield Row(work, "3 generative trials", trained, 3 * generative, must)


def pruning() -> Iterator[Row]:
    with scratch_folder():
        _search(data=table(ACCENT), n_trials=2, seed=1)
        for name in (ACCENT, "gtzan_data.csv"):
            options = {"data": table(name), "split": "rows", "n_trials": 60}
            (pruned, kept), (whole, every) = _search(**options, prune=True), _search(**options)
            best = f"best error {kept['cv_error'].min():.3f} against {every['cv_error'].min():.3f}"
            yield Row(f"A trial with --prune, {name}", "without", pruned, whole, remark=best)


def long_study() -> Iterator[Row]:
    search = ["search", "--data", table(ACCENT), "--method", "generative", "--split", "rows"]
    search += ["--gamma-range", 0.001, 0.1, "--components-range", 20, 40, "--json", "--study"]
    with scratch_folder():
        command(*search, "warm-up", "--n-trials", 1)
        marks: dict[int, tuple[float, int]] = {}
        journal = Path("mlruns/studies/long.journal")

        def sample(process: psutil.Process) -> None:
            done = journal.read_bytes().count(b"\n") if journal.exists() else 0
            family = [process, *process.children(recursive=True)]
            marks.setdefault(done, (time.perf_counter(), sum(p.memory_info().rss for p in family)))

        command(*search, "long", "--n-trials", 2000, sample=sample)
        done, (times, memory) = list(marks), zip(*marks.values(), strict=True)
        early, late = (
            np.diff(np.interp(s, done, times))[0] / 300 for s in ([50, 350], [1680, 1980])
        )
        held = np.interp([350, 1980], done, memory) / 1e6
        remark = f"memory {held[0]:,.0f} MB at trial 350 and {held[1]:,.0f} MB at trial 1,980"
        yield Row("The last trials of 2,000", "1.5 early ones", late, 1.5 * early, 1, remark=remark)
        empty = command(*search, "empty", "--n-trials", 1).seconds
        resumed = command(*search, "long", "--n-trials", 2001)
        same_work(json.loads(resumed.output)["finished_trials"] == 2001, "the study did not resume")
        yield Row(
            "Resuming it for a trial", "2 new studies of a trial", resumed.seconds, 2 * empty, 1
        )


def table_size() -> Iterator[Row]:
    """Copies of the accent table's rows with synthesised noise, against time linear in the rows."""
    accent, random = pd.read_csv(table(ACCENT)), np.random.default_rng(0)
    with scratch_folder():
        command("search", "--n-trials", 1)
        for job in (["search", "--n-trials", 10], ["separability"], ["gaussian"]):
            seconds = {}
            for times in (1, 10, 60):
                frame = pd.concat([accent] * times)
                frame.iloc[:, 1:] += random.normal(size=(len(frame), 12))
                frame.to_csv("rows.csv", index=False)
                run = command(*job, "--data", "rows.csv")
                seconds[times] = run.seconds
                work = f"{' '.join(map(str, job))}, {len(frame):,} rows"
                remark = f"peak memory {run.peak / 1e6:,.0f} MB"
                yield Row(work, "linear growth", run.seconds, times * seconds[1], remark=remark)


CASES = {
    "trials": trials,
    "trials-large": trials_large,
    "default-search": default_search,
    "pruning": pruning,
    "long-study": long_study,
    "table-size": table_size,
}
