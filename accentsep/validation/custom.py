"""The user's own outer split: a second table, a column, or a scikit-learn splitter."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from accentsep.audit.groups import part_codes
from accentsep.data import Dataset, Rows
from accentsep.errors import InputError
from accentsep.runtime.console import count, listing, note
from accentsep.speakers import normalise_speakers
from accentsep.validation.splits import Fold, folds_testing

CUSTOM = "custom"
MOST_FOLDS = 200


def with_test_rows(data: Dataset, test: Rows) -> tuple[Dataset, list[Fold]]:
    """One table of the training rows and then the test rows, and the fold that parts them."""
    if test.labels is None:
        raise InputError(f"`test_data` needs a class for every row in the column {data.label!r}")
    if not np.isin(test.labels, data.classes).any():
        raise InputError("`test_data` has none of the training classes; check its label column")
    added = sorted(set(test.labels.tolist()) - set(data.classes))
    classes, known = (*data.classes, *added), len(data.y)
    text = pd.concat([data.text, test.text], ignore_index=True).fillna("")
    groups = None
    if data.groups is not None:  # test rows of unknown speakers each count as a group
        unknown = data.groups.max() + 1 + np.arange(len(test.X))
        named = data.group in test.text
        groups = (
            part_codes(text[data.group].tolist(), data.decisions.pattern)
            if named
            else np.r_[data.groups, unknown]
        )
    X = (
        normalise_speakers(test.X, test.column(data.normalised_by))
        if data.normalised_by
        else test.X
    )
    names = [(data.index, known), (test.row_index, len(X))]
    indexes = [pd.RangeIndex(size) if index is None else index for index, size in names]
    absent = None if data.absent is None else np.vstack([data.absent, np.isnan(X)])
    both = replace(
        data.extended(len(X)),
        X=np.vstack([data.X, X]),
        absent=absent,
        y=np.r_[data.y, pd.Index(classes).get_indexer(test.labels)],
        classes=classes,
        class_values=(*(data.class_values or data.classes), *added),
        lines=np.r_[data.lines, test.lines],
        groups=groups,
        text=text,
        index=indexes[0].append(indexes[1]),
    ).filled_from(np.arange(known))
    return both, folds_testing(both, [np.arange(known, len(both.y))])


def by_column(data: Dataset, name: str) -> tuple[Dataset, list[Fold]]:
    """A fold for each value of a column, or only for the value "test" if it has one.

    Without other groups, three or more values become the groups that inner folds hold out.
    """
    name = next(
        (each for each in (name, f"column {name}") if each in (*data.text, *data.features)), name
    )
    if name in data.features:
        values = pd.Series(data.X[:, data.features.index(name)]).astype(str)
        data = data.without(name)
    elif name in data.text and name != data.label:
        values = data.text[name].str.strip().str.lower()
    else:
        others = listing(repr(each) for each in data.text if each != data.label) or "another"
        raise InputError(f"`folds_by` cannot be {name!r}; give a column such as {others}")
    codes, written = pd.factorize(values, sort=True)
    if not 2 <= len(written) <= MOST_FOLDS:
        raise InputError(
            f"{name!r} has {count(len(written), 'value')}; `folds_by` takes 2 to {MOST_FOLDS}"
        )
    tested = [code for code, value in enumerate(written) if value in ("test", "testing")]
    if not tested and data.groups is None and len(written) > 2:
        data = replace(data, groups=codes, stretches=None, group=name, group_noun="groups")
    return data, folds_testing(
        data, (np.flatnonzero(codes == code) for code in tested or range(len(written)))
    )


def by_splitter(data: Dataset, splitter: Any) -> list[Fold]:
    """From a scikit-learn splitter, or from pairs of training and test positions."""
    try:
        takes_groups = (
            "groups" in splitter.get_metadata_routing().split.requests
            if hasattr(splitter, "get_metadata_routing")
            else True
        )
        groups = data.groups if takes_groups else None
        pairs = splitter.split(data.X, data.y, groups) if hasattr(splitter, "split") else splitter
        rows = np.arange(len(data.y))
        given = [(rows[train], rows[test]) for train, test in pairs]
    except (IndexError, TypeError, ValueError) as error:
        raise InputError(f"`cv` cannot split this table: {error}") from None
    safe = folds_testing(data, (test for _, test in given))
    folds = [
        (np.intersect1d(own[0], train), test)
        for own, (train, test) in zip(given, safe, strict=True)
    ]
    if not folds or not all(len(train) and len(test) for train, test in folds):
        raise InputError("`cv` must give folds that each have training rows and other rows to test")
    return folds


def holds_groups_out(data: Dataset, folds: list[Fold]) -> bool:
    """Whether no fold trains on a group that it tests. If one does, a note says so."""
    if (groups := data.groups) is None:
        return False
    if shared := len(
        {g for train, test in folds for g in np.intersect1d(groups[train], groups[test])}
    ):
        note(f"In this split, {shared:,} of the {data.group_noun} are both trained on and tested.")
    return not shared
