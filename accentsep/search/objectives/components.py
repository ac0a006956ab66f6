"""The fewest kernel components that separate the classes, over gamma."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, get_args

from accentsep.choices import Scale
from accentsep.errors import InputError
from accentsep.models.families import Request, families
from accentsep.models.gaussian_ranges import gamma_parameter
from accentsep.models.parameters import Parameter, Params, choice
from accentsep.options import reject_unused
from accentsep.report import study as figures
from accentsep.report.fits import trial_plots
from accentsep.report.summary import Summary
from accentsep.runtime.console import count
from accentsep.search.objectives import Objective, Task, Thresholds
from accentsep.search.trials import Files, Outcome, Trial, complete, trial_table
from accentsep.separability import (
    SpaceSpec,
    affordable_components,
    certificate_files,
    require_exact_kernel,
)

if TYPE_CHECKING:
    from accentsep.commands.search import SearchResult

GAMMA_FACTORS = (0.02, 20.0)
"""The default range of gamma, in units of one over the median squared distance."""


class FewestComponents(Objective):
    name, metrics, title = "components", ("min_components",), "fewest separating components"
    trains_model = False

    def check(self, options: Mapping[str, Any]) -> None:
        of_models = [option for family in families().values() for option in family.options]
        unused = {
            name: options.get(name)
            for name in (*of_models, "models", "register_as", "prune", "blend", "no_calibration")
        }
        for name, used in (("space", ("kpca",)), ("projection", "standard")):
            unused[name] = options.get(name, used) != used
        for name in ("scale", "gamma", "gamma_range"):
            del unused[name]
        reject_unused("with `objective='components'`", "choose another objective", **unused)

    def parameters(self, request: Request) -> list[Parameter]:
        require_exact_kernel(len(request.data.y))
        scales = request.options.get("scale", ["none"])
        if not set(scales) <= set(get_args(Scale)):
            raise InputError("`objective='components'` takes the `scale` none, standard or whiten")
        gamma = gamma_parameter(request, scales, GAMMA_FACTORS)
        return [choice("space", ["kpca"]), choice("scale", scales), gamma]

    def run(self, task: Task, params: Params, thresholds: Thresholds) -> tuple[Outcome, Files]:
        """A gamma not shown to separate scores the row count, which no real count reaches."""
        data = task.data
        limit = affordable_components(len(data.y), len(data.classes))
        space = SpaceSpec("kpca", params["scale"], params["gamma"], limit)
        components = space.components(data.X)
        fewest = components.fewest(data.y, limit)
        metrics: dict[str, float] = {
            "min_components": fewest.count or len(data.y),
            "separable": int(fewest.count is not None),
            "proved": int(fewest.proved),
        }
        axes = ("component 1", "component 2")
        files = trial_plots(None, components.Z, data.y, data.classes, axes, data.notice)
        files |= certificate_files(data, space, fewest.verdict, fewest.below)
        return Outcome(metrics=metrics), files

    def value(self, trial: Trial) -> float | None:
        return super().value(trial) if trial.metrics["separable"] else None

    def report(self, summary: Summary, study: "SearchResult") -> None:
        best, done = study.best, trial_table(complete(study.trials))
        among = count(len(done), "trial")
        summary.findings.append(
            f"Of {among}, the fewest to separate are at gamma {best.params['gamma']:.4g}, with "
            f"{self.value(best)} kernel components."
            if self.value(best)
            else f"None of {among} was shown to separate the classes; see accentsep separability."
        )
        summary.plots["gammas"] = figures.against_gamma(done, self.metrics[0], self.title)


COMPONENTS = FewestComponents()
