"""Search for the best model in a tracked study that resumes."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Annotated, Any, Unpack

from pydantic import Field, PositiveFloat, PositiveInt

from accentsep import options as o
from accentsep.api import command
from accentsep.choices import Split
from accentsep.result import TrackedResult, detail, optional

if TYPE_CHECKING:
    import pandas as pd

    from accentsep.models.predictor import Predictor
    from accentsep.search.objectives import Task
    from accentsep.search.trials import Trial
    from accentsep.tracking.search import OpenStudy

Name = Annotated[str, Field(min_length=1, max_length=80)]


@dataclass(kw_only=True, repr=False, eq=False)
class SearchResult(TrackedResult):
    study: str
    storage: str
    """The study's journal file or database."""
    objective: str
    finished_trials: int
    """Complete and pruned trials."""
    pruned_trials: int
    failed_trials: int
    n_trials: int
    best_value: float | None
    """The best trial's objective. None if no trial of `objective="components"` separates."""
    best_params: dict[str, Any]
    best_run_id: str
    url: str | None = None
    """The study's trials in MLflow's UI. None if the UI has no address yet."""
    model_uri: str | None = None
    blend: list[dict[str, Any]] = field(default_factory=list)
    """The `trial`, `run_id` and `weight` of each member of the study's model."""
    registered_uri: str | None = optional()
    pareto_front: list[dict[str, Any]] | None = optional()
    model: "Predictor | None" = field(default=None, metadata={"json": "never"})
    """The study's model, with `predict` and `predict_proba`."""
    best: "Trial" = detail()
    trials: "list[Trial]" = detail()
    table: "pd.DataFrame" = detail()
    """A row for each trial."""
    task: "Task" = detail()
    held_out: str = detail()
    """What the folds held out: "rows", "speakers"."""
    importances: dict[str, float] = detail()
    invitation: str = detail()
    """How to get to `url`."""

    @property
    def findings(self) -> list[str]:
        return self.summary.findings + self.invitation.splitlines()


@command
def run_search(
    *,
    data: o.Source | None = None,
    study: Name | None = None,
    n_trials: PositiveInt | None = None,
    objective: str | None = None,
    models: o.Several[str] = (),
    space: o.Spaces = (),
    scale: o.Scales = (),
    kernel: o.Kernels = (),
    basis: o.Bases = (),
    kernel_rows: o.KernelRows = None,
    gamma: o.Gamma = None,
    gamma_range: o.GammaRange = None,
    n_components: o.Components = None,
    components_range: o.ComponentsRange = None,
    projection: o.Projections = None,
    covariance: o.Covariances = (),
    method: o.Methods = (),
    ridge: o.Ridge = None,
    shrinkage: o.Shrinkage = None,
    penalty: o.Penalty = None,
    blend: o.Blend = None,
    no_calibration: o.NoCalibration = None,
    sampler: o.Sampling = None,
    grid_points: o.GridPoints = None,
    prune: o.Prune = None,
    split: Split | None = None,
    folds: o.Folds | None = None,
    seed: o.Seed | None = None,
    start_from: Name | None = None,
    timeout: PositiveFloat | None = None,
    workers: o.Workers = None,
    storage: o.Storage = None,
    scheduler: o.Scheduler = None,
    register_as: Name | None = None,
    **options: Unpack[o.TrackedOptions],
) -> SearchResult:
    """Search for the best model in a tracked study that resumes.

    An option that is given is fixed, and the rest are searched. When a study is resumed by name,
    those that are left out are the study's own.

    Args:
        data: A table's path, uci-accent (real accents) or demo (synthesised; the default).
        study: The study's name (default: made from the data and the settings).
        n_trials: Finished trials the study should have in total (default: 60, or a whole grid).
        objective: What to minimise: brier (default), error, balanced_error, log_loss,
            components (the fewest that separate) or pareto (error and components together).
        models: Model families to try: gaussian (default), svm, knn, lda, qda, logistic, forest.
        split: Hold out whole groups, or rows (default: groups when they are known).
        folds: Folds of the cross-validation (default: 5).
        seed: Seed of every random choice (default: 0).
        start_from: Begin with the best trials of this earlier study.
        timeout: Stop after this many seconds; the same command carries on.
        register_as: Register the study's model under this name in MLflow's model registry.
    """
    arguments = dict(locals())
    from accentsep.search.sources import Source
    from accentsep.search.starting import define
    from accentsep.search.storage import find_study
    from accentsep.tracking.jobs import Job
    from accentsep.tracking.search import Session, run_study
    from accentsep.tracking.store import study_home

    home = study_home()
    stored = find_study(study, home, storage) if study else None
    source = Source.of(data, options, stored.record if stored else None, home.parent)
    options.update(source.options)  # type: ignore[typeddict-item]
    reading = {**options, "workers": workers, "scheduler": scheduler}
    table = source.load(stored.record if stored else None, reading)
    given = {key: value for key, value in arguments.items() if key not in ("data", "options")}
    name, definition = define(given, table, stored, lambda name: find_study(name, home, storage))
    if not stored and (stored := find_study(name, home, storage)):
        table = source.as_begun(table, stored.record, options)
    job = Job(run_search, {"data": source.data, **options, **given}, table)
    session = Session(study is not None, n_trials, timeout, workers, scheduler, storage, job)
    with run_study(name, definition, table, source, session) as finished:
        return _conclude(finished, register_as)


def _conclude(study: "OpenStudy", register_as: str | None) -> SearchResult:
    """Log and register the study's model, and bring the study's parent run up to date."""
    from accentsep.models.predictor import Predictor
    from accentsep.search.trials import trial_table
    from accentsep.tracking import models
    from accentsep.tracking.search import invite, log_study_model
    from accentsep.tracking.study import RunsDeleted

    stored, data, tracker = study.stored, study.task.data, study.runs
    objective, by_groups = study.task.objective, stored.definition.settings.get("split") == "groups"
    if not (best := stored.best_trial(tracker.store.has_run)):
        raise RunsDeleted(f"every trial of study {stored.name!r} was deleted; raise `n_trials`")
    front = [
        {**trial.params, "cv_error": objective.value(trial), "run_id": trial.run_id}
        for trial in objective.front(stored.trials)
    ]
    url, invitation = invite(study)
    result = SearchResult(
        **stored.progress(best),
        run_id=tracker.run_id,
        url=url,
        invitation=invitation,
        notice=data.notice or None,
        pareto_front=front or None,
        best=best,
        trials=stored.trials,
        table=trial_table(stored.trials),
        task=study.task,
        held_out=data.group_noun if by_groups and data.units is not None else "rows",
        importances=study.sampler.importances(),
    )
    if objective.trains_model:
        members, source, result.model_uri = log_study_model(study)
        result.blend = [{"trial": t.number, "run_id": t.run_id, "weight": w} for t, w in members]
        if fitted := models.fetch(tracker.store, source):
            result.model = Predictor(fitted, data)
        if register_as:
            result.registered_uri = models.register(tracker.store, result.model_uri, register_as)
    tracker.summarise(result.summary, len(stored.trials), result.best_run_id, result.model_uri)
    return result
