"""Options in, a labelled table out."""

from typing import Any

import numpy as np

from accentsep.audit import names
from accentsep.audit.decisions import Decisions
from accentsep.audit.reading import audited, summary
from accentsep.data import builtin, formats, labels, numbers, recordings, roles, stamp, views
from accentsep.data.dataset import Dataset, medians
from accentsep.data.sheet import Sheet, matrix
from accentsep.errors import InputError
from accentsep.options import listed
from accentsep.runtime import console


def load(data: Any = "demo", *, decisions: Decisions | None = None, **options: Any) -> Dataset:
    """Read and audit a table, and say on standard error what was read and what was set aside.

    A command may pass all its options; those of `TableOptions` apply. A `Dataset` is returned as
    it is. With the `decisions` of an earlier audit, none is made.
    """
    if isinstance(data, Dataset):
        return data
    table, options["label"] = recordings.read(data, **options)
    sets = stamp.read(table)
    # A number such as 0 marks a missing measurement, but may well name a class or a speaker.
    marks = [str(mark) for mark in listed(options.get("na_values"))]
    table.mark_missing([mark for mark in marks if not numbers.looks_numeric(mark)], table.columns)
    found = roles.assign(table, sets, options)
    table.mark_missing(marks, found.features)
    needed, missing = [found.label, *filter(None, [found.group])], options.get("missing", "error")
    rows = table.usable_rows(found.features, needed, missing, found.label)
    y, classes, positive = labels.encode_classes(table, found.label, rows, options.get("positive"))
    X = matrix(found.features, rows)
    if (absent := np.isnan(X)).any():
        X = np.where(absent, medians(X), X)
    dataset = Dataset(
        name=table.name,
        X=X,
        y=y,
        classes=classes,
        features=tuple(column.name for column in found.features),
        label=found.label.name,
        lines=table.lines[rows],
        positive=positive,
        notice=notice(data),
        absent=absent if missing == "impute" else None,
        index=None if table.index is None else table.index[rows],
        class_values=tuple(found.label.given[rows].iloc[np.unique(y, return_index=True)[1]])
        if table.index is not None and positive is None
        else classes,
        **_groups(table, found, rows, infer=options.get("group") is None),
    )
    may_group = options.get("group") is None or found.group is not None
    dataset = audited(dataset, table, found, rows, may_group, decisions)
    dataset = recordings.complete(dataset, table, sets, options.get("group"))
    if given_sets := listed(options.get("feature_sets")):
        dataset = views.with_feature_sets(dataset, given_sets)
    if options.get("normalise"):
        dataset = views.normalised(dataset)
    for note in (summary(dataset, table), *dataset.notes):
        console.note(note)
    return dataset


def notice(data: object) -> str:
    path = formats.user_path(data)
    shipped = path is not None and path.resolve() == builtin.DEMO_PATH.resolve()
    return builtin.NOTICES.get(builtin.DEMO if shipped else formats.builtin_name(data) or "", "")


def _groups(sheet: Sheet, found: roles.Roles, rows: np.ndarray, infer: bool) -> dict[str, Any]:
    """The fields of a `Dataset` for the groups that a column or the table's publisher gives."""
    if group := found.group:
        codes, written = group.encode(rows)
        if len(written) < 2:
            raise InputError(
                f"{group} holds one group, so none can be held out; give `group='none'`"
            )
        noun = "speakers" if names.is_speaker(group.name) else "groups"
        sheet.notes += labels.near_duplicates(written, "Names", noun)
        return {"groups": codes, "group_noun": noun, "group": group.name}
    speakers = builtin.inferred_speakers(c.values for c in sheet.columns if c.is_numeric)
    if not infer or speakers is None:
        return {}
    codes = np.unique(speakers[rows], return_inverse=True)[1]
    return {"groups": codes, "group_noun": "inferred speakers"}
