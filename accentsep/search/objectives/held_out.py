"""A classifier's cross-validated score, with every transform fitted inside the fold."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import zip_longest
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from accentsep.data import Dataset
from accentsep.errors import InputError
from accentsep.models.calibration import Calibration
from accentsep.models.families import (
    DEFAULT_FAMILY,
    MIXING_SCALES,
    Request,
    Size,
    families,
    family_of,
)
from accentsep.models.model import WEIGHTS, Model
from accentsep.models.parameters import Parameter, Params, choice
from accentsep.options import reject_unused
from accentsep.report import study as figures
from accentsep.report.approximations import final_approximations
from accentsep.report.class_map import AXES, discriminant_plane
from accentsep.report.fits import trial_plots
from accentsep.report.summary import Summary, Table
from accentsep.report.wording import caveat, unseen_classes
from accentsep.runtime.console import count
from accentsep.runtime.plugins import choose
from accentsep.runtime.serialise import npz_bytes
from accentsep.search.objectives import Objective, Task, Thresholds
from accentsep.search.trials import Files, Outcome, complete, trial_table
from accentsep.validation.scores import confusion, predict_fold, score

if TYPE_CHECKING:
    from accentsep.commands.search import SearchResult

HELD_OUT = "held_out.npz"


class HeldOutScore(Objective):
    def __init__(self, name: str) -> None:
        self.name, self.metrics = name, (f"cv_{name}",)
        self.title = f"cross-validated {name.replace('_', ' ').replace('brier', 'Brier score')}"
        self.is_balanced = name == "balanced_error"

    def check(self, options: Mapping[str, Any]) -> None:
        names = options.get("models", [DEFAULT_FAMILY])
        used = {option for name in names for option in choose("models", name, families()).options}
        known = [option for family in families().values() for option in family.options]
        unused = {option: True for option in known if option in options and option not in used}
        reject_unused(f"on {' or '.join(names)}", "choose other `models`", **unused)

    def parameters(self, request: Request) -> list[Parameter]:
        names = sorted(set(request.options.get("models", [DEFAULT_FAMILY])))
        found = [] if names == [DEFAULT_FAMILY] else [choice("model", names)]
        if feature_sets := [name for name in request.tables if name]:
            found.append(Parameter("feature_set", feature_sets))
        for name in names:
            condition = {"model": [name]} if len(names) > 1 else {}
            own = families()[name].parameters(request)
            found += [replace(each, when=condition | each.when) for each in own]
        return found

    def first_trials(self, request: Request) -> list[Params]:
        """Each family's own for each feature set, in turn, so that a short study tries them all."""
        names = sorted(set(request.options.get("models", [DEFAULT_FAMILY])))
        lists = [
            [
                {**point, "model": name, "feature_set": feature_set}
                for point in families()[name].first_trials(request, len(table.features))
                or [{}] * (len(names) > 1)
            ]
            for name in names
            for feature_set, table in request.tables.items()
        ]
        return [point for turn in zip_longest(*lists) for point in turn if point]

    def run(self, task: Task, params: Params, thresholds: Thresholds) -> tuple[Outcome, Files]:
        outcome, held_out = cross_validate(task, params, thresholds)
        if held_out is None:
            return outcome, {}
        data = task.data.select(params.get("feature_set"))
        model, points = refit(task, params, outcome)
        training = score(data.y, model.log_proba(data.X, data.classes))
        fitted = [step.n_components_ for step in model.steps if hasattr(step, "n_components_")]
        outcome.metrics |= {
            "train_error": training.error,
            "train_log_loss": training.log_loss,
            "n_components": fitted[0] if fitted else points.shape[1],
        }
        counts = confusion(data.y, held_out.argmax(axis=1), len(data.classes))
        axes = AXES
        if not fitted and points.shape[1] > 2:  # the first two columns may say nothing of the class
            points = discriminant_plane(points, data.y)
        elif not fitted:
            mixed = "n_components" in params or params.get("scale") in MIXING_SCALES
            first, second, *_ = ("component 1", "component 2") if mixed else (*data.features, "")
            axes = first, second
        plots = trial_plots(counts, points, data.y, data.classes, axes, data.notice)
        files = {WEIGHTS: model.to_bytes(), HELD_OUT: npz_bytes({"probabilities": held_out})}
        return outcome, files | plots

    def report(self, summary: Summary, study: "SearchResult") -> None:
        best, task, done = study.best, study.task, trial_table(complete(study.trials))
        among = count(study.finished_trials, "trial")
        model = family_of(best.params).describe(study.best_params)
        model += f" of the set {name}" if (name := best.params.get("feature_set")) else ""
        winner = f"The best of {among} is {model}."
        if len(study.blend) > 1:
            winner += f" The study's model is a blend of {len(study.blend)} trials."
        rows, caution = len(task.data.y), "That score chose the model, so it flatters it"
        if sample := best.params.get("kernel_rows"):
            winner += f" To save time, a trial's kernel holds at most about {sample:,} of the rows."
            caution = "That score only ranks the trials, since the study's model is fitted again"
        members = [study.trials[member["trial"]].params for member in study.blend]
        summary.findings += [
            " ".join([winner, *final_approximations(members, rows, rows)]),
            f"That trial's {self.title}, with {study.held_out} held out{caveat(task.data)}, is "
            f"{self.value(best):.3f}"
            + (f" (error {best.metrics['cv_error']:.1%})" if self.metrics[0] != "cv_error" else "")
            + f". {caution}: accentsep evaluate gives the accuracy to expect.",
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


BRIER, ERROR, BALANCED_ERROR, LOG_LOSS = map(
    HeldOutScore, ("brier", "error", "balanced_error", "log_loss")
)
PARETO = ErrorAndComponents()


def cross_validate(
    task: Task, params: Params, thresholds: Thresholds = None
) -> tuple[Outcome, np.ndarray | None]:
    """The held-out scores, and each row's probabilities from the model that did not see it."""
    data, family, outcome = (
        task.data.select(params.get("feature_set")),
        family_of(params),
        Outcome(),
    )

    def fit_and_predict(train: Dataset, X: np.ndarray) -> np.ndarray:
        return Model.fit(family.build(params, Size(*data.X.shape)), train).log_proba(
            X, train.classes
        )

    def calibrate(rows: np.ndarray) -> tuple[np.ndarray, dict[str, float]]:
        if not task.calibrates:
            return scores[rows], {}
        fitted = Calibration.fit(
            data.y[rows], scores[rows], family.has_priors, task.objective.is_balanced
        )
        return fitted.apply(scores[rows]), {"temperature": fitted.temperature}

    scores = np.full((len(data.y), len(data.classes)), np.nan)
    for number, fold in enumerate(task.folds):
        scores[fold[1]] = predict_fold(fit_and_predict, data, fold)
        if thresholds is not None:
            tested = np.flatnonzero(~np.isnan(scores[:, 0]))
            so_far = getattr(score(data.y[tested], calibrate(tested)[0]), task.objective.name)
            outcome.by_fold.append(so_far)
            if number < len(thresholds) and so_far > thresholds[number]:
                outcome.pruned, outcome.metrics = True, {"pruned_after_folds": number + 1}
                return outcome, None
    log_proba, calibration = calibrate(np.arange(len(data.y)))
    found = score(data.y, log_proba)._asdict()
    outcome.metrics = {f"cv_{name}": value for name, value in found.items()} | calibration
    return outcome, np.exp(log_proba).astype(np.float32)


def refit(
    task: Task, params: Params, outcome: Outcome, final: Dataset | None = None
) -> tuple[Model, np.ndarray]:
    """A trial's model fitted on all the task's rows, or on `final`, and its classifier's input."""
    data, family = (final or task.data).select(params.get("feature_set")), family_of(params)
    size = Size(len(task.data.y), len(data.features), len(final.y) if final else None)
    model, points = Model.fit_transform(family.build(params, size), data)
    if temperature := outcome.metrics.get("temperature"):
        counts = np.bincount(data.y)[pd.Index(data.classes).get_indexer(model.schema.classes)]
        calibration = Calibration.of(
            temperature, counts, family.has_priors, task.objective.is_balanced
        )
        model = replace(model, calibration=calibration)
    return model, points
