"""Nested cross-validation of the whole search, beside baselines on the same folds."""

from functools import partial

from accentsep.data import Dataset
from accentsep.runtime.memory import require_memory
from accentsep.runtime.workers import map_processes, worker_count
from accentsep.search import nested
from accentsep.search.scoring import trial_bytes
from accentsep.search.space import MOST_COMPONENTS
from accentsep.settings.study import EvaluateSettings
from accentsep.validation.splits import Fold, make_folds, make_holdout, split_groups
from accentsep.workflows.evaluation_summary import MODELS, summarise
from accentsep.workflows.result import Result


def compute(settings: EvaluateSettings, data: Dataset) -> Result:
    known = ("rows",) if data.groups is None else ("rows", "groups")
    folds = {
        (split, repeat): _outer_folds(settings, data, split, settings.seed + repeat)
        for split in ((settings.split,) if settings.split else known)
        for repeat in range(settings.repeats)
    }
    contests = [
        nested.Contest(model, split, repeat, number, fold)
        for (split, repeat), outer in folds.items()
        for number, fold in enumerate(outer)
        for model in MODELS
        if model in (settings.models or MODELS)
    ]
    width = settings.n_components or (settings.components_range or [MOST_COMPONENTS])[-1]
    kernels = 8 * 4 * min(settings.tuning_rows, len(data.y)) ** 2
    bytes_each = trial_bytes(data, settings.space, width) + kernels
    require_memory(bytes_each, "one outer fold", "use fewer rows, components or --tuning-rows")
    work = partial(nested.run, settings.model_copy(update={"data": data.name}), data)
    workers = worker_count(settings.workers, bytes_each, settings.work(len(data.y)) / 5000)
    return summarise(map_processes(work, contests, workers, "Outer folds"), settings, data)


def _outer_folds(settings: EvaluateSettings, data: Dataset, split: str, seed: int) -> list[Fold]:
    groups = split_groups(data, split)
    if settings.holdout:
        return [make_holdout(data.X, data.y, groups, settings.holdout, seed)]
    return make_folds(data.X, data.y, groups, settings.folds, seed, data.classes)
