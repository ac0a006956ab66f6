"""Every command through Python, the CLI and `mlflow run`, and with one worker against two."""

import os
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

import accentsep
from experiments.benchmarks.harness import Row, command, scratch_folder, table, timed

PROJECT = Path(__file__).resolve().parents[2]
SMALL, LARGE = "parkinsons.data", "pendigits.tra"
JOBS = {
    "describe": {},
    "pca": {},
    "perceptron": {},
    "sweep": {},
    "separability": {},
    "gaussian": {},
    "select": {},
    "search": {"n_trials": 10, "study": "s"},
    "predict": {"model": "s"},
    "evaluate": {"n_trials": 10, "folds": 3, "tuning_rows": 500},
    "analyze": {},
}


def _flags(options: dict) -> list[str]:
    return [f"--{name}={value}" for name, value in options.items()]


def _through(door: str, job: str, options: dict) -> float:
    if door == "Python":
        return timed(lambda: getattr(accentsep, f"run_{job}")(**options), repeats=1, warm_up=False)[
            0
        ]
    if door == "CLI":
        return command(job, *_flags(options)).seconds
    words = [f"-P{name}={value}" for name, value in options.items()]
    return command(
        "run", PROJECT, "-e", job, "--env-manager=local", *words, module="mlflow"
    ).seconds


def doors() -> Iterator[Row]:
    """Python's times leave out imports; each door has a tracking store of its own."""
    with scratch_folder():
        accentsep.run_analyze(n_trials=2)
    for name in (SMALL, LARGE):
        seconds = {}
        for door in ("Python", "CLI", "mlflow run"):
            with scratch_folder():
                accentsep.run_pca()
                for job, options in JOBS.items():
                    seconds[job, door] = _through(door, job, {"data": table(name), **options})
        for job in JOBS:
            remark = f"Python {seconds[job, 'Python']:.2f} s"
            times = seconds[job, "CLI"], seconds[job, "mlflow run"]
            yield Row(f"{job} on {name}, CLI", "mlflow run", *times, remark=remark)


def workers() -> Iterator[Row]:
    os.environ["ACCENTSEP_CACHE_GB"] = "0"  # or only the first run would measure recordings
    small, middle, large = table(SMALL), table("winequality-red.csv"), table(LARGE)
    jobs = [
        *(
            (job, {"data": data})
            for job in ("perceptron", "sweep", "select")
            for data in (small, large)
        ),
        *(("separability", {"data": data, "space": "kpca"}) for data in (small, middle)),
        ("select", {"data": table("gtzan_data.csv"), "method": "convex", "max_features": 6}),
        *(("search", {"data": data, "n_trials": 10}) for data in (small, large)),
        ("search", {"data": table("accent-mfcc-data-1.csv")}),
        ("evaluate", {"data": small}),
        *(("evaluate", {"data": data, **JOBS["evaluate"]}) for data in (small, large)),
        ("analyze", {"data": small}),
        ("features", {"source": table("fsdd/manifest.csv")}),
        ("features", {"source": "many.csv"}),
    ]
    for job, options in jobs:
        seconds = {2: [], 1: []}
        for count in (2, 1, 1, 2):  # the best of two, unless the job is long
            if not seconds[count] or seconds[count][0] < 5:
                with scratch_folder():
                    accentsep.run_pca()
                    _many_recordings("many.csv")
                    seconds[count].append(
                        command(job, *_flags(options), "--workers", count).seconds
                    )
        source = Path(options.get("data") or options["source"]).name
        yield Row(f"{job} on {source}, two workers", "one", min(seconds[2]), min(seconds[1]))


def _many_recordings(name: str) -> None:
    """A manifest of 36,000 rows, which links each spoken digit under 200 names."""
    manifest = table("fsdd/manifest.csv")
    frame, copies = pd.read_csv(manifest), []
    for copy in range(200):
        Path(f"copy{copy}").symlink_to(manifest.parent)
        copies.append(frame.assign(path=f"copy{copy}/" + frame["path"]))
    pd.concat(copies).to_csv(name, index=False)


CASES = {"doors": doors, "workers": workers}
