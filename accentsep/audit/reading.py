"""Puts the audit's decisions into effect on a table that has just been read."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from accentsep.audit import names
from accentsep.audit import rows as related
from accentsep.audit.decisions import UNRECORDED, Decisions, Table, audit
from accentsep.audit.groups import part_codes
from accentsep.errors import InputError
from accentsep.runtime.console import count, listing

if TYPE_CHECKING:
    from accentsep.data.dataset import Dataset
    from accentsep.data.roles import Roles
    from accentsep.data.sheet import Sheet

_SINGLETON_SHARE = 0.95
"""With this share of the rows alone in their groups, holding groups out is a split of rows."""


def audited(
    data: "Dataset",
    sheet: "Sheet",
    roles: "Roles",
    rows: np.ndarray,
    may_group: bool,
    decisions: Decisions | None,
) -> "Dataset":
    """`data`, which holds these `rows` of the sheet, without its leaks and with its other columns.

    The table is audited unless there are `decisions` already.
    """
    reasons, notes = {column.name: why for column, why in roles.set_aside.items()}, [*sheet.notes]
    if data.group and data.groups is not None and _holds_nothing_out(data.groups):
        notes.append(
            f"Nearly every row has its own value of {roles.group}, so it holds nothing out. If "
            "several rows come from one speaker, give --group a column that those rows share."
        )
        reasons[data.group] = "a group for nearly every row"
        data = replace(data, singleton_groups=data.groups, groups=None, group=None)
    text = {c.name: c.text.filter(rows) for c in sheet.columns if c.name in reasons}
    ignored = {column.name for column in roles.dropped}
    # The classes as written, so that `positive` changes no decision.
    table = Table(
        data.X,
        roles.label.encode(rows)[0],
        data.features,
        {name: cells for name, cells in text.items() if name not in ignored},
        data.groups,
        {column.name for column in roles.kept},
        may_group,
    )
    decisions = _by_name(sheet, roles) if decisions is UNRECORDED else decisions or audit(table)
    columns = table.without(decisions)
    features = tuple(data.features[at] for at in columns)
    reasons |= {name: why for name, why in decisions.set_aside.items() if name not in features}
    others = [column for column in sheet.columns if column.name not in {*features}]
    if not features:
        found = listing(f"{c}: {reasons[c.name]}" for c in others if c.name in reasons)
        raise InputError(
            f"{sheet.name} has no numeric feature columns ({found or 'only the label'}); "
            "give it some, or use `keep` for one that was set aside"
        )
    if len(features) < len(data.features):
        data = data.with_columns(columns)
    data = replace(
        data, text=pd.DataFrame({c.name: c.text.filter(rows).to_pandas() for c in others})
    )
    data = _relate_rows(data, table, decisions)
    if data.absent is not None and data.absent.any():
        gappy = [features[at] for at in np.flatnonzero(data.absent.any(axis=0))]
        notes.append(
            f"Filled {count(data.absent.sum(), 'missing cell')} in {listing(map(repr, gappy))} "
            "with medians. Cross-validation takes these from each fold's training rows; "
            "everything else takes them from all rows."
        )
    return replace(
        data,
        set_aside={
            c.name: reasons[c.name] for c in others if c.name in reasons.keys() - {data.group}
        },
        notes=(*notes, *decisions.notes),
        decisions=decisions,
    )


def summary(data: "Dataset", sheet: "Sheet") -> str:
    """One line on the role that each column was given."""
    parts = [
        count(len(data.y), "row"),
        count(len(data.features), "feature"),
        f"{len(data.classes)} classes in {sheet.named(data.label)}"
        + (f" ({listing(data.classes, 10)})" if data.audio else ""),
    ]
    if data.groups is not None:
        source = f" in {sheet.named(data.group)}" if data.group else ""
        parts.append(f"{data.groups.max() + 1:,} {data.group_noun}{source}")
    aside = listing(f"{sheet.named(name)} ({reason})" for name, reason in data.set_aside.items())
    return f"Read {data.name}: {', '.join(parts)}; set aside {aside or 'nothing'}."


def _by_name(sheet: "Sheet", roles: "Roles") -> Decisions:
    """The roles that version 0.1.0 gave by a column's name, and that now depend on content."""
    voices = [c for c in sheet.columns if names.is_voice(c.name) and c not in roles.dropped]
    codes = [c for c in roles.features if c in voices or (names.is_label(c.name) and c.name[1:])]
    return Decisions(
        set_aside={column.name: "named like a code" for column in codes if column.is_whole},
        group=next((c.name for c in voices if c is not roles.label and c.distinct > 1), None),
        notes=["The study began before tables were audited for leaks, and keeps its roles."],
    )


def _relate_rows(data: "Dataset", table: Table, decisions: Decisions) -> "Dataset":
    """Add the hidden groups, the stretches and the ties between near copies."""
    if data.groups is None and table.may_group:
        if decisions.group and decisions.group in data.text:
            groups = part_codes(data.text[decisions.group].tolist(), decisions.pattern)
            noun = "speakers" if names.is_speaker(decisions.group) else "groups"
            data = replace(data, groups=groups, group=decisions.group, group_noun=noun)
        elif decisions.stretches:
            R = table.residuals(table.without(decisions))[0]
            data = replace(data, stretches=related.stretches(R, table.y), group_noun="stretches")
    if decisions.copy_radius:
        Z = related.copy_space(data.X, table.y)
        data = data.tie(related.near_copies(Z, table.y, decisions.copy_radius))
    return data


def _holds_nothing_out(groups: np.ndarray) -> bool:
    return int(np.sum(np.bincount(groups) == 1)) >= _SINGLETON_SHARE * len(groups)
