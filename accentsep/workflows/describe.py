"""What was read from a table, and what in it will matter to the other jobs."""

import numpy as np
import pandas as pd

from accentsep.data import Dataset, load, stamp
from accentsep.data.dataset import has_uneven_spread
from accentsep.report.summary import Table
from accentsep.runtime.console import count, listing
from accentsep.settings.data import DataOptions
from accentsep.workflows.result import Result


def run(settings: DataOptions) -> Result:
    data = load(**vars(settings))
    result = compute(settings, data)
    # Loading has just printed its notes.
    result.findings = [finding for finding in result.findings if finding not in data.notes]
    if data.notice:
        result.findings.append(data.notice)
    return result


def compute(settings: DataOptions, data: Dataset) -> Result:
    sizes = np.bincount(data.y, minlength=len(data.classes))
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
        + listing((f"{name} {size:,}" for name, size in zip(data.classes, sizes, strict=True)), 26)
        + f". Always answering {data.classes[sizes.argmax()]} is right for "
        f"{sizes.max() / sizes.sum():.1%} of the rows.",
    ]
    groups = None
    if data.groups is None:
        findings.append(
            "No speakers or other groups are known. If several rows come from one speaker, name "
            "that column with --group, or scores will partly measure recognising the speaker."
        )
    else:
        groups = len(np.unique(data.groups))
        pairs = np.unique(data.groups * len(sizes) + data.y)
        per_class = np.bincount(pairs % len(sizes), minlength=len(sizes))
        classes[data.group_noun.capitalize()] = per_class
        findings += _group_findings(data, groups, per_class)
    duplicates, conflicts = _duplicates(data)
    findings += _cautions(data, sizes, features, duplicates, conflicts)
    if data.set_aside:
        aside = listing((f"{name} ({why})" for name, why in data.set_aside.items()), 16)
        findings.append(f"Not used as features: {aside}.")
    if data.audio:
        findings.append(f"The features were made from recordings with {stamp.cell(data.audio)}.")
    return Result(
        title="Data",
        findings=[*findings, *data.notes],
        values={
            "rows": len(data.y),
            "label": data.label,
            "features": list(data.features),
            "classes": dict(zip(data.classes, sizes.tolist(), strict=True)),
            "groups": groups,
            "group": data.group,
            "group_noun": None if groups is None else data.group_noun,
            "set_aside": data.set_aside,
            "duplicate_rows": duplicates,
            "notes": list(data.notes),
            "audio": data.audio,
            "fingerprint": data.fingerprint,
            "notice": data.notice,
        },
        tables={
            "classes": Table(classes, "The size of each class."),
            "features": Table(features, "The range of each feature, over all rows."),
        },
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


def _duplicates(data: Dataset) -> tuple[int, int]:
    """How many rows repeat an earlier row's features, and how many of those add a class."""
    hashes = pd.util.hash_pandas_object(pd.DataFrame(data.X), index=False).to_numpy()
    distinct = len(pd.unique(hashes))
    labelled = len(pd.DataFrame({"row": hashes, "class": data.y}).drop_duplicates())
    return len(hashes) - distinct, labelled - distinct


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
    if small:
        findings.append(
            "Classes with too few rows for a full covariance without --shrinkage: "
            f"{listing(small)}."
        )
    constant = features["Minimum"] == features["Maximum"]
    if constant.any():
        findings.append(f"Features that never vary: {listing(features['Feature'][constant])}.")
    spread = features[~constant].set_index("Feature")["Standard deviation"]
    if has_uneven_spread(data.X):
        findings.append(
            f"{spread.idxmax()} spreads {spread.max() / spread.min():,.0f} times as widely as "
            f"{spread.idxmin()}; --scale standard puts the features on one scale."
        )
    return findings
