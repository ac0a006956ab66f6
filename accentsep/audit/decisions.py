"""The audit of one table: what it decides and why, and the rows' groups that follow."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from accentsep.audit import rows as related
from accentsep.audit.giveaways import CLOCK, RECODES, ZEROS, find_giveaways, misfits
from accentsep.audit.groups import WHOLE, Candidate, GroupSearch
from accentsep.audit.likeness import recode, residuals, spread_columns
from accentsep.errors import as_flags
from accentsep.runtime.console import count, listing

GROUP_CODE = "a code for groups of rows"


@dataclass
class Decisions:
    """What the audit found, in JSON's own types. A study stores this, and is read by it again."""

    set_aside: dict[str, str] = field(default_factory=dict)
    """Column -> why it is not a feature."""
    group: str | None = None
    """The column that holds the hidden groups."""
    pattern: str = WHOLE
    """Finds the group's name in a cell of that column."""
    copy_radius: float | None = None
    stretches: bool = False
    notes: list[str] = field(default_factory=list, compare=False)
    """A sentence for each decision."""


UNRECORDED = Decisions()
"""Stands for the roles of a study that version 0.1.0 stored, before there was an audit."""


@dataclass
class Table:
    """What the audit reads."""

    X: np.ndarray
    y: np.ndarray
    features: Sequence[str]
    text: Mapping[str, Any]
    """By name, as Arrow text, the other columns that could hold groups."""
    groups: np.ndarray | None = None
    """Those that are known already."""
    kept: Collection[str] = ()
    """Features that are never set aside."""
    may_group: bool = True
    """Whether groups and stretches are wanted, where none are known."""

    def without(self, decisions: Decisions) -> list[int]:
        """The positions of the features that remain."""
        gone = decisions.set_aside.keys() - set(self.kept)
        return [at for at, name in enumerate(self.features) if name not in gone]

    def residuals(self, columns: list[int]) -> tuple[np.ndarray, np.ndarray]:
        """Of some of these features, and which ones."""
        chosen = np.array(columns)[spread_columns(len(columns))]
        return residuals(self.X[:, chosen], self.y), chosen


def audit(table: Table) -> Decisions:
    found = Decisions()
    _set_aside_giveaways(table, found, table.groups)
    if not (columns := table.without(found)):
        return found
    some = table.X[:, np.array(columns)[spread_columns(len(columns))]]
    distinct = np.flatnonzero(~pd.util.hash_pandas_object(pd.DataFrame(some), False).duplicated())
    Z = related.copy_space(table.X[:, columns], table.y)
    originals = distinct
    if radius := related.copy_radius(Z[distinct]):
        copies = related.near_copies(Z, table.y, radius)
        originals = np.sort(np.unique(copies, return_index=True)[1])
        if (extra := len(distinct) - len(originals)) > 0:
            found.copy_radius = radius
            found.notes.append(
                f"Found {count(extra, 'near copy', 'near copies')} of other rows, to within "
                f"{radius:.1g} standard deviations. Copies stay on one side of every split."
            )
    hidden = _find_groups(table, found, distinct, originals)
    if hidden is not None:
        _set_aside_giveaways(table, found, hidden)
    elif table.groups is None and table.may_group and (columns := table.without(found)):
        R = table.residuals(columns)[0]
        if correlation := related.neighbour_correlation(R[originals], table.y[originals]):
            found.stretches = True
            found.notes.append(
                f"Neighbouring rows of a class are related (correlation {correlation:.2f}), as "
                "when each speaker's rows are together, so unbroken stretches are held out. "
                "--group names the true groups, and --group none turns this off."
            )
    found.notes[:0] = _reasons(found)
    return found


def _set_aside_giveaways(table: Table, found: Decisions, groups: np.ndarray | None) -> None:
    free = [at for at in table.without(found) if table.features[at] not in table.kept]
    reasons = find_giveaways(table.X, table.y, groups, free)
    found.set_aside |= {table.features[at]: reason for at, reason in reasons.items()}


def _reasons(found: Decisions) -> Iterator[str]:
    """One sentence for each reason, however many columns have it."""
    reasons = {name: why for name, why in found.set_aside.items() if name != found.group}
    for reason in dict.fromkeys(reasons.values()):
        columns = [name for name in reasons if reasons[name] == reason]
        keep = as_flags(f"`keep='{columns[0]}'`")
        remedy = f"{keep} restores a measurement"
        if reason == ZEROS:
            remedy = (
                "--na-values 0 with --missing drop or impute treats them so, "
                f"and {keep} takes them as measured"
            )
        yield f"Set aside {listing(map(repr, columns))}: {reason}. {remedy}."


def _find_groups(
    table: Table, found: Decisions, distinct: np.ndarray, originals: np.ndarray
) -> np.ndarray | None:
    """Decide on hidden groups and return them, and set aside the features that number groups."""
    columns = table.without(found)
    R, in_R = table.residuals(columns)
    search = GroupSearch(R, table.y, distinct)
    # Copies share their measurements, so only consecutive numbers are tested with them.
    strict = search if len(originals) == len(distinct) else GroupSearch(R, table.y, originals)
    numbers: list[Candidate] = []
    numbered = set()
    for at, name in enumerate(table.features):
        # Speakers numbered in the order of the file pass for a counter at first.
        is_free = found.set_aside.get(name, CLOCK) == CLOCK and name not in table.kept
        if is_free and columns != [at]:
            values = np.ascontiguousarray(table.X[:, at])
            numbered |= {name} if _is_numbering(values) else set()
            tester = search if name in numbered else strict
            numbers += filter(None, [tester.in_numbers(name, values, in_R == at)])

    groups, aside = table.groups, {}
    if groups is None:
        texts = table.text.items() if table.may_group else ()
        rivals = [each for name, cells in texts for each in search.in_text(name, cells.to_pylist())]
        if rivals := rivals + [each for each in numbers if search.has_enough(each)]:
            best = search.choose(rivals)
            groups = best.codes
            if best in numbers:
                aside[best.column] = GROUP_CODE
            if table.may_group:
                found.group, found.pattern = best.column, best.pattern
                found.notes.append(_choice(best, rivals))
    units = np.arange(len(table.y)) if groups is None else recode(groups)
    for each in numbers:
        # A number that several speakers share, such as their age, describes them.
        is_shared = not misfits(units, each.codes)
        is_same = is_shared and not misfits(each.codes, units)
        if each.column in numbered and (
            is_same or (each.is_pure and (groups is None or not is_shared))
        ):
            aside.setdefault(each.column, GROUP_CODE if search.has_enough(each) else RECODES)
    found.set_aside |= aside
    return groups if found.group else None


def _is_numbering(values: np.ndarray) -> bool:
    """Whether these are whole numbers, most of them one more than another."""
    if (values[:50] % 1).any():
        return False
    gaps = np.diff(np.sort(values))
    return bool(4 * np.sum(gaps == 1) >= 3 * np.count_nonzero(gaps))


def _choice(best: Candidate, rivals: list[Candidate]) -> str:
    sentence = f"Took {best} as {best.count:,} groups to hold out whole: {best.evidence()}."
    if others := [each for each in rivals if each is not best]:
        passed = listing((f"{each} ({_why_not(each, best)})" for each in others), 4)
        sentence += f" Passed over {passed}."
    return f"{sentence} --group names another column, or none."


def _why_not(other: Candidate, best: Candidate) -> str:
    if not misfits(other.codes, best.codes):
        return "the same groups" if other.count == best.count else "each lies within one of those"
    if best.is_pure and not other.is_pure:
        return "its groups cross the classes"
    return "its rows are less alike" if other.share < best.share else "its groups are no better"
