"""One model on one outer fold: tune it on the training rows alone, then predict the rest."""

from dataclasses import dataclass, field
from functools import partial

import numpy as np

from accentsep import baselines
from accentsep.data.dataset import Dataset
from accentsep.errors import InputError
from accentsep.search.loop import Wait, explore
from accentsep.search.proposer import Proposer
from accentsep.search.scoring import Task, cross_validate, fit_model
from accentsep.search.space import SearchSpace
from accentsep.search.trials import Outcome, Params, Trial, ranked
from accentsep.settings.study import EvaluateSettings
from accentsep.spaces import landmarks_for
from accentsep.validation.scores import FitAndPredict, predict_fold
from accentsep.validation.splits import Fold, make_folds, sample_rows


@dataclass
class Contest:
    """`run` fills in the last three fields."""

    model: str
    split: str
    repeat: int
    number: int
    fold: Fold
    log_proba: np.ndarray = field(default_factory=lambda: np.empty(0))
    chosen: Params = field(default_factory=dict)
    trials: list[Trial] = field(default_factory=list)


def run(settings: EvaluateSettings, data: Dataset, contest: Contest) -> Contest:
    methods: dict[str, FitAndPredict] = {
        "majority": lambda train, X: baselines.majority(data, len(X)),
        "lda": partial(baselines.discriminant, "common"),
        "qda": partial(baselines.discriminant, "basic"),
        "accentsep": partial(_search, settings, contest),
    }
    method = methods.get(contest.model, partial(_tune_peer, settings, contest))
    contest.log_proba = predict_fold(method, data, contest.fold)
    return contest


def _inner(settings: EvaluateSettings, contest: Contest, train: Dataset) -> Task:
    if len(train.y) > settings.tuning_rows:
        train = train.take(sample_rows(train.y, settings.tuning_rows, settings.seed))
    groups = train.groups if contest.split == "groups" else None
    if groups is not None and not np.ptp(groups):
        groups = None
    most = max(2, np.bincount(train.y).max())
    folds = make_folds(train.X, train.y, groups, min(settings.folds, most), settings.seed)
    return Task(train, folds, settings.objective)


def _search(
    settings: EvaluateSettings, contest: Contest, train: Dataset, X: np.ndarray
) -> np.ndarray:
    task = _inner(settings, contest, train)
    seed = np.random.SeedSequence([settings.seed, contest.repeat, contest.number])
    options = settings.model_copy(update={"seed": int(seed.generate_state(1)[0])})
    proposer = Proposer(SearchSpace.of(options, task), options, settings.objective)

    def submit(params: Params, bars: list[float] | None) -> Wait:
        try:
            outcome, _ = cross_validate(task, params, bars)
        except (InputError, np.linalg.LinAlgError) as error:
            outcome = Outcome(error=str(error))
        return lambda timeout: (outcome, {})

    contest.trials = [trial for trial, _ in explore(proposer, submit, settings.n_trials)]
    contest.chosen = ranked(contest.trials, settings.objective)[0].params
    model, _ = fit_model(contest.chosen, train, landmarks_for(len(train.y)))
    return model.log_proba(X, train.classes)


def _tune_peer(
    settings: EvaluateSettings, contest: Contest, train: Dataset, X: np.ndarray
) -> np.ndarray:
    family, grid = baselines.svm, baselines.SVM_GRID
    if contest.model == "knn":
        family, grid = baselines.knn, baselines.KNN_GRID
        if settings.neighbours:
            grid = {"scale": ["none"], "k": [settings.neighbours], "weights": ["uniform"]}
    task = _inner(settings, contest, train)
    log_proba, contest.chosen = baselines.tuned(
        family, grid, settings.objective, (task.data, task.folds), train, X
    )
    return log_proba
