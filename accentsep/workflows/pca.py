"""The leading components of a table, and the variance they hold."""

import numpy as np
import pandas as pd

from accentsep.data import Dataset
from accentsep.report.fits import projection_plot
from accentsep.report.perceptron import variance_plot
from accentsep.result import Result, Table
from accentsep.runtime.console import count
from accentsep.settings.separability import PcaSettings
from accentsep.workflows.space_choices import (
    NOUNS,
    columns_phrase,
    enter_space,
)
from accentsep.workflows.tracked import tracked
from accentsep.workflows.wording import approximation

MOST_VARIANCE = 0.95


def run(settings: PcaSettings) -> Result:
    return tracked(settings, compute)


def compute(settings: PcaSettings, data: Dataset) -> Result:
    Z, steps = enter_space(settings, data.X)
    shares = steps["space"].explained_variance_ratio_
    gamma = getattr(steps["space"], "gamma_", None)
    totals = np.cumsum(shares)
    shown = min(2, len(shares))
    leading = columns_phrase(settings.space, shown, gamma)
    headline = f"{totals[shown - 1]:.1%} of the variance is in {leading}"
    if totals[-1] >= MOST_VARIANCE:
        needed = int(np.searchsorted(totals, MOST_VARIANCE)) + 1
        reach = f"It takes {count(needed, 'component')} to hold {MOST_VARIANCE:.0%}."
    else:
        reach = f"The {len(shares):,} that were computed hold {totals[-1]:.1%}."
    names = [f"component {k} ({share:.1%})" for k, share in enumerate(shares[:2], 1)]
    table = pd.DataFrame(
        {
            "Component": range(1, len(shares) + 1),
            "Share of variance": shares,
            "Running total": totals,
        }
    )
    return Result(
        f"{NOUNS[settings.space].capitalize()}s",
        findings=[
            f"{headline}. {reach}",
            *_dominant_feature(settings, data),
            *approximation(settings.space, len(Z)),
        ],
        values={"explained_variance_ratio": shares.tolist(), "gamma": gamma},
        params={"gamma": gamma, "n_components": len(shares)},
        metrics={"top_two_variance": float(totals[shown - 1])},
        curves={"explained_variance_ratio": dict(enumerate(shares.tolist(), 1))},
        plots={
            "components": projection_plot(
                Z[:, :2], data.y, data.classes, headline, data.notice, (names[0], names[-1])
            ),
            "variance": variance_plot(shares, data.notice),
        },
        tables={"variance": Table(table, "The variance that each component holds.")},
    )


def _dominant_feature(settings: PcaSettings, data: Dataset) -> list[str]:
    variances = data.X.var(axis=0)
    if settings.scale != "none" or len(variances) < 3 or variances.max() <= 0.5 * variances.sum():
        return []
    return [
        f"The feature {data.features[variances.argmax()]} alone has "
        f"{variances.max() / variances.sum():.0%} of the variance; if that comes from its unit, "
        "--scale standard weighs the features equally."
    ]
