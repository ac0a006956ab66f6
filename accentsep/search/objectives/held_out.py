"""A classifier's cross-validated score, with every transform fitted inside the fold."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import log_softmax

from accentsep.data import Dataset
from accentsep.errors import InputError
from accentsep.models.families import DEFAULT_FAMILY, Request, families, family_of
from accentsep.models.model import WEIGHTS, Model
from accentsep.models.parameters import Parameter, Params, choice
from accentsep.options import reject_unused
from accentsep.report import study as figures
from accentsep.report.fits import trial_plots
from accentsep.report.summary import Summary, Table
from accentsep.report.wording import approximation, unseen_classes
from accentsep.runtime.console import count
from accentsep.runtime.plugins import choose
from accentsep.search.objectives import Objective, Task, Thresholds
from accentsep.search.trials import Files, Outcome, complete, trial_table
from accentsep.validation.scores import confusion, fit_temperature, predict_fold, score

if TYPE_CHECKING:
    from accentsep.commands.search import SearchResult


class HeldOutScore(Objective):
    def __init__(self, name: str) -> None:
        self.name, self.metrics = name, (f"cv_{name}",)
        self.title = f"cross-validated {name.replace('_', ' ')}"

    def check(self, options: Mapping[str, Any]) -> None:
        names = options.get("models", [DEFAULT_FAMILY])
        used = {option for name in names for option in choose("models", name, families()).options}
        known = [option for family in families().values() for option in family.options]
        unused = {option: True for option in known if option in options and option not in used}
        reject_unused(f"on {' or '.join(names)}", "choose other `models`", **unused)

    def parameters(self, request: Request) -> list[Parameter]:
        names = sorted(set(request.options.get("models", [DEFAULT_FAMILY])))
        found = [] if names == [DEFAULT_FAMILY] else [choice("model", names)]
        for name in names:
            condition = {"model": [name]} if len(names) > 1 else {}
            own = families()[name].parameters(request)
            found += [replace(each, when=condition | each.when) for each in own]
        return found

    def run(self, task: Task, params: Params, thresholds: Thresholds) -> tuple[Outcome, Files]:
        data = task.data
        outcome, held_out = cross_validate(task, params, thresholds)
        if outcome.pruned:
            return outcome, {}
        model, points = refit(params, outcome, data)
        training = score(data.y, model.classify(points, data.classes))
        outcome.metrics |= {
            "train_error": training.error,
            "train_log_loss": training.log_loss,
            "n_components": points.shape[1],
        }
        counts = confusion(data.y, held_out.argmax(axis=1), len(data.classes))
        axes = ("component 1", "component 2")
        if "n_components" not in params and params.get("scale") != "whiten":
            axes = data.features[0], (*data.features, "class")[1]
        plots = trial_plots(counts, points, data.y, data.classes, axes, data.notice)
        return outcome, {WEIGHTS: model.to_bytes(), **plots}

    def report(self, summary: Summary, study: "SearchResult") -> None:
        best, task, done = study.best, study.task, trial_table(complete(study.trials))
        among = count(study.finished_trials, "trial")
        winner = f"The best of {among} is {family_of(best.params).describe(best.fitted_params)}."
        summary.findings += [
            " ".join([winner, *approximation(best.params.get("space", ""), len(task.data.y))]),
            f"Its {self.title}, with {study.held_out} held out, is {self.value(best):.3f}. That "
            "score chose the model, so it flatters it: `evaluate` gives the accuracy to expect.",
            *unseen_classes(task.data, task.folds),
        ]
        if "gamma" in done:
            kernels = done.dropna(subset="gamma")
            summary.plots["map"] = figures.gamma_map(
                kernels, self.metrics[0], self.title, best.number
            )


class ErrorAndComponents(HeldOutScore):
    def __init__(self) -> None:
        super().__init__("error")
        self.name, self.metrics = "pareto", ("cv_error", "n_components")

    def check(self, options: Mapping[str, Any]) -> None:
        super().check(options)
        if options.get("prune"):
            raise InputError("`prune` would drop the small models that `objective='pareto'` seeks")

    def parameters(self, request: Request) -> list[Parameter]:
        found = super().parameters(replace(request, prefers_small=True))
        if not any(each.name == "n_components" and not each.is_fixed for each in found):
            raise InputError("`objective='pareto'` needs a range of components to search")
        return found

    def report(self, summary: Summary, study: "SearchResult") -> None:
        super().report(summary, study)
        front = trial_table(self.front(study.trials))
        summary.plots["pareto"] = figures.pareto(trial_table(complete(study.trials)), front)
        summary.tables["pareto"] = Table(front, "The Pareto front.")
        steps = [f"{row.cv_error:.3f} with {row.n_components}" for row in front.itertuples()]
        summary.findings.append(f"The lowest error by component count: {', '.join(steps)}.")


ERROR, BALANCED_ERROR, LOG_LOSS = map(HeldOutScore, ("error", "balanced_error", "log_loss"))
PARETO = ErrorAndComponents()


def cross_validate(
    task: Task, params: Params, thresholds: Thresholds = None
) -> tuple[Outcome, np.ndarray]:
    """The held-out scores, and each row's log posteriors from the model that did not see it."""
    data, family, outcome = task.data, family_of(params), Outcome()

    def fit_and_predict(train: Dataset, X: np.ndarray) -> np.ndarray:
        return Model.fit(family.build(params, len(data.y)), train).log_proba(X, train.classes)

    log_proba = np.full((len(data.y), len(data.classes)), np.nan)
    for number, fold in enumerate(task.folds):
        log_proba[fold[1]] = predict_fold(fit_and_predict, data, fold)
        if thresholds is not None:
            tested = ~np.isnan(log_proba[:, 0])
            so_far = getattr(score(data.y[tested], log_proba[tested]), task.objective.name)
            outcome.by_fold.append(so_far)
            if number < len(thresholds) and so_far > thresholds[number]:
                outcome.pruned, outcome.metrics = True, {"pruned_after_folds": number + 1}
                return outcome, log_proba
    calibration = {}
    if family.needs_calibration:
        calibration["temperature"] = fit_temperature(data.y, log_proba)
        log_proba = log_softmax(log_proba / calibration["temperature"], axis=1)
    scores = score(data.y, log_proba)._asdict()
    outcome.metrics = {f"cv_{name}": value for name, value in scores.items()} | calibration
    return outcome, log_proba


def refit(params: Params, outcome: Outcome, data: Dataset) -> tuple[Model, np.ndarray]:
    """A trial's model fitted on all of `data`, and those rows in the model's space."""
    model, points = Model.fit_transform(family_of(params).build(params, len(data.y)), data)
    return replace(model, temperature=outcome.metrics.get("temperature", 1.0)), points
