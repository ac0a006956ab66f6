"""The result of `pca` in words, tables and figures."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator, PercentFormatter

from accentsep.report.canvas import COLOURS, new_figure
from accentsep.report.class_map import scatter
from accentsep.report.summary import Plot, Summary, Table
from accentsep.report.wording import NOUNS, approximation, columns_phrase
from accentsep.runtime.console import count

if TYPE_CHECKING:
    from accentsep.commands.pca import PcaResult

MOST_VARIANCE = 0.95
MOST_BARS = 60


def summarise(result: "PcaResult") -> Summary:
    data, gamma, shares = result.data, result.gamma, np.array(result.explained_variance_ratio)
    totals = np.cumsum(shares)
    shown = min(2, len(shares))
    leading = columns_phrase(result.space, shown, gamma)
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
    figure, drawn = scatter(result.components[:, :2], data.y, data.classes, [*names, "class"])
    return Summary(
        f"{NOUNS[result.space].capitalize()}s",
        findings=[
            f"{headline}. {reach}",
            *_dominant_feature(result),
            *approximation(result.space, len(data.y)),
        ],
        params={"space": result.space, "gamma": gamma, "n_components": len(shares)},
        metrics={"top_two_variance": float(totals[shown - 1])},
        curves={"explained_variance_ratio": dict(enumerate(shares.tolist(), 1))},
        plots={
            "components": Plot(
                figure, f"{drawn} This view has {totals[shown - 1]:.1%} of the variance."
            ),
            "variance": _variance_plot(shares, reach),
        },
        tables={"variance": Table(table, "The variance that each component holds.")},
    )


def _dominant_feature(result: "PcaResult") -> list[str]:
    data = result.data
    variances = data.X.var(axis=0)
    if result.scale != "none" or len(variances) < 3 or variances.max() <= 0.5 * variances.sum():
        return []
    return [
        f"The feature {data.features[variances.argmax()]} alone has "
        f"{variances.max() / variances.sum():.0%} of the variance; if that comes from its unit, "
        "--scale standard weighs the features equally."
    ]


def _variance_plot(shares: np.ndarray, reach: str) -> Plot:
    figure, axes = new_figure()
    shown = shares[:MOST_BARS]
    positions = np.arange(1, len(shown) + 1)
    axes.bar(positions, shown, color=COLOURS[0], label="each component")
    axes.plot(positions, np.cumsum(shown), ".-", color=COLOURS[1], label="running total")
    axes.set(xlabel="component", ylabel="share of the variance", ylim=(0, 1.03))
    axes.set_xlim(0.4, len(shown) + 0.6)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.legend(frameon=False, fontsize=9)
    cut = f" The first {MOST_BARS} are shown." if len(shown) < len(shares) else ""
    return Plot(
        figure,
        f"The first component has {shares[0]:.1%} of the variance. {reach}{cut}",
        in_report=False,
    )
