"""What was read from a table, and what in it will matter to the other jobs."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from accentsep.audio.settings import as_text
from accentsep.data.dataset import Dataset, has_uneven_spread
from accentsep.report.summary import Summary, Table
from accentsep.runtime.console import count, listing

if TYPE_CHECKING:
    from accentsep.commands.describe import DescribeResult


def summarise(result: "DescribeResult") -> Summary:
    data, sizes = result.data, np.array(list(result.classes.values()))
    classes = pd.DataFrame({"Class": data.classes, "Rows": sizes, "Share": sizes / sizes.sum()})
    features = pd.DataFrame(
        {
            "Feature": data.features,
            "Mean": data.X.mean(axis=0),
            "Standard deviation": data.X.std(axis=0),
            "Minimum": data.X.min(axis=0),
            "Maximum": data.X.max(axis=0),
        }
    )
    findings = [
        f"{data.name} has {count(len(data.y), 'row')} of {count(len(data.features), 'feature')} "
        f"({listing(data.features, 4)}), labelled by {data.label}.",
        f"Its {len(sizes)} classes, with their rows: "
        + listing(
            (f"{name} ({size:,})" for name, size in zip(data.classes, sizes, strict=True)), 26
        )
        + f". Always answering {data.classes[sizes.argmax()]} is right for "
        f"{sizes.max() / sizes.sum():.1%} of the rows.",
    ]
    if data.audio and data.feature_sets:
        sets = (f"{name} ({len(columns):,})" for name, columns in data.feature_sets.items())
        findings.append(f"The sets of features: {', '.join(sets)}.")
    elif len(data.features) > 4:
        findings.append(f"The features: {', '.join(data.features)}.")
    if data.splits == ("rows",):
        findings.append(name_the_speakers(data))
    elif data.groups is not None:
        pairs = np.unique(data.groups * len(sizes) + data.y)
        per_class = np.bincount(pairs % len(sizes), minlength=len(sizes))
        classes[data.group_noun.capitalize()] = per_class
        findings += _group_findings(data, result.groups or 0, per_class)
    findings += _cautions(data, sizes, features, result.duplicate_rows, result.conflicting_rows)
    if data.set_aside:
        aside = ", ".join(f"{name} ({why})" for name, why in data.set_aside.items())
        findings.append(f"Not used as features: {aside}.")
    if data.audio:
        findings.append(f"The features were made from recordings with {as_text(data.audio)}.")
    return Summary(
        "Data",
        findings + (data.decisions.notes if result.notes_printed else result.notes),
        tables={
            "classes": Table(classes, "The size of each class."),
            "features": Table(features, "The range of each feature, over all rows."),
        },
    )


def name_the_speakers(data: Dataset) -> str:
    how = "name that column with --group"
    if data.audio:
        how = "use folders LABEL/SPEAKER/FILE, or name the speakers with --parse or --group"
    return (
        f"No speakers or other groups are known. If several {data.row_noun} come from one "
        f"speaker, {how}, or scores will partly measure recognising the speaker."
    )


def _group_findings(data: Dataset, groups: int, per_class: np.ndarray) -> list[str]:
    least, most = per_class.min(), per_class.max()
    source = f"named in {data.group}" if data.group else "from the order of the rows"
    findings = [
        f"The rows come from {groups:,} {data.group_noun} ({source}), "
        f"{least if least == most else f'{least} to {most}'} for each class. "
        "Validation holds them out whole; --group none turns that off."
    ]
    if alone := [name for name, size in zip(data.classes, per_class, strict=True) if size == 1]:
        findings.append(
            f"Classes with only one of the {data.group_noun}, which cannot be both learnt and "
            f"tested on a new one: {listing(alone)}."
        )
    return findings


def _cautions(
    data: Dataset, sizes: np.ndarray, features: pd.DataFrame, duplicates: int, conflicts: int
) -> list[str]:
    findings = []
    if duplicates:
        clash = f", {conflicts:,} with another class, so no model can fit every row"
        findings.append(
            f"The features of an earlier row come again in {count(duplicates, 'row')}"
            f"{clash if conflicts else ''}. Copies never sit on both sides of a split."
        )
    small = [name for name, size in zip(data.classes, sizes, strict=True) if size <= len(features)]
    if small and not data.audio:
        findings.append(
            "Classes with no more rows than there are features, so that a Gaussian fits them "
            f"only with shrinkage: {listing(small)}."
        )
    constant = features["Minimum"] == features["Maximum"]
    if constant.any():
        findings.append(f"Features that never vary: {listing(features['Feature'][constant])}.")
    spread = features[~constant].set_index("Feature")["Standard deviation"]
    if has_uneven_spread(data.X) and not data.audio:
        findings.append(
            f"{spread.idxmax()} spreads {spread.max() / spread.min():,.0f} times as widely as "
            f"{spread.idxmin()}, and would drown it out unless the features are standardised."
        )
    return findings
