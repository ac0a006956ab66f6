"""One trial, as a worker runs it: parameters in; scores, weights and rendered plots out."""

import time
import traceback

import numpy as np

from accentsep.data.dataset import Dataset
from accentsep.models.model import WEIGHTS
from accentsep.report.fits import trial_plots
from accentsep.search.scoring import Task, cross_validate, fit_model
from accentsep.search.trials import Files, Outcome, Params
from accentsep.separability import SpaceSpec, affordable_components, certificate_files
from accentsep.spaces import landmarks_for
from accentsep.validation.scores import confusion, score


def run_trial(task: Task, params: Params, bars: list[float] | None) -> tuple[Outcome, Files]:
    start = time.perf_counter()
    try:
        if task.objective == "components":
            outcome, files = _fewest_components(task.data, params)
        else:
            outcome, files = _classify(task, params, bars)
    except Exception as error:
        cause = " ".join(f"{type(error).__name__}: {error}".split())[:1000]
        outcome, files = Outcome(error=cause), {"error.txt": traceback.format_exc().encode()}
    outcome.seconds = time.perf_counter() - start
    return outcome, files


def _classify(task: Task, params: Params, bars: list[float] | None) -> tuple[Outcome, Files]:
    data = task.data
    outcome, held_out = cross_validate(task, params, bars)
    if outcome.pruned:
        return outcome, {}
    model, points = fit_model(params, data, landmarks_for(len(data.y)))
    training = score(data.y, model.classify(points, data.classes))
    outcome.metrics |= {
        "train_error": training.error,
        "train_log_loss": training.log_loss,
        "n_components": params.get("n_components") or points.shape[1],
    }
    counts = confusion(data.y, held_out.argmax(axis=1), len(data.classes))
    return outcome, {WEIGHTS: model.to_bytes(), **_plots(counts, points, data, params)}


def _fewest_components(data: Dataset, params: Params) -> tuple[Outcome, Files]:
    """A gamma that is not shown to separate scores the row count, which no real count reaches."""
    limit = affordable_components(len(data.y), len(data.classes))
    space = SpaceSpec("kpca", params["scale"], params["gamma"], limit)
    components = space.components(data.X)
    fewest = components.fewest(data.y, limit)
    metrics: dict[str, float] = {
        "min_components": fewest.count or len(data.y),
        "separable": int(fewest.count is not None),
        "proved": int(fewest.proved),
    }
    files = certificate_files(data, space, fewest.verdict, fewest.below)
    return Outcome(metrics=metrics), files | _plots(None, components.Z, data, params)


def _plots(counts: np.ndarray | None, points: np.ndarray, data: Dataset, params: Params) -> Files:
    is_raw = params["space"] == "raw"
    across, up, *_ = (*data.features, "class") if is_raw else ("component 1", "component 2")
    return trial_plots(counts, points, data.y, data.classes, (across, up), data.notice)
