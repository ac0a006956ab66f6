"""A labelled table, ready for the algorithms."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from accentsep.audit.decisions import Decisions
from accentsep.audit.rows import join

_UNEVEN_SPREAD = 100
"""Past this ratio of standard deviations, unscaled distances ignore the narrow features."""


@dataclass(frozen=True, eq=False)
class Dataset:
    name: str
    """Short, and without a folder: "demo", "uci-accent", "sonar.csv"."""
    X: np.ndarray
    """(rows, features), finite float64."""
    y: np.ndarray
    """(rows,) positions in `classes`."""
    classes: tuple[str, ...]
    features: tuple[str, ...]
    label: str
    lines: np.ndarray
    """(rows,) where each row stands in its file, from 1."""
    groups: np.ndarray | None = None
    """(rows,) integers, equal within a speaker or other group."""
    group_noun: str = "groups"
    """What sentences call the groups: "speakers", "inferred speakers", "groups" or "stretches"."""
    positive: str | None = None
    """The class that was set against the rest, if any."""
    set_aside: dict[str, str] = field(default_factory=dict)
    """Column -> why it is not a feature."""
    notice: str = ""
    """What every output must say about this table, such as that it is synthesised."""
    audio: dict[str, Any] | None = None
    """The settings that made the features from recordings, if `features` wrote the table."""
    group: str | None = None
    """The column that `groups` came from, if they came from one."""
    notes: tuple[str, ...] = ()
    """Sentences about the reading: rows left out, labels that differ only by case."""
    singleton_groups: np.ndarray | None = None
    """The codes of a group column that holds nothing out, since nearly each row has its own."""
    stretches: np.ndarray | None = None
    """(rows,) each row's unbroken stretch of its class, if neighbouring rows are related."""
    absent: np.ndarray | None = None
    """(rows, features) if values are imputed, the cells that hold a median in place of one."""
    decisions: Decisions = field(default_factory=Decisions)
    """What the audit for leaks decided."""
    ties: np.ndarray | None = None
    """(rows,) integers, equal among rows that every split keeps on one side. See `tie`."""
    text: pd.DataFrame = field(default_factory=pd.DataFrame)
    """The table's other columns as text, by name, with a row for each row."""
    index: pd.Index | None = None
    """The caller's own name for each row, if the table came from memory."""
    class_values: tuple[Any, ...] = ()
    """Each class as the caller's own object, if the table came from memory; else as its name."""
    feature_sets: dict[str, tuple[int, ...]] = field(default_factory=dict)
    """Named sets of columns, by position in `features`, for a study to choose among."""

    normalised_by: str | None = None
    """The column of speakers, if the features have been standardised within each."""

    def select(self, feature_set: str | None) -> Self:
        """The table with only the features of this set; all of them for None."""
        if feature_set is None:
            return self
        return self.with_columns(self.feature_sets[feature_set])

    def with_columns(self, columns: Sequence[int]) -> Self:
        """The table with only these features, and no sets of them."""
        return replace(
            self,
            X=self.X.take(columns, axis=1),
            absent=None if self.absent is None else self.absent.take(columns, axis=1),
            features=tuple(self.features[column] for column in columns),
            feature_sets={},
        )

    def without(self, feature: str | None = None) -> Self:
        """The table without this feature; for None, without the choice among feature sets."""
        if feature is None:
            return replace(self, feature_sets={})
        gone = self.features.index(feature)
        sets = {
            k: tuple(c - (c > gone) for c in v if c != gone) for k, v in self.feature_sets.items()
        }
        others = [column for column in range(len(self.features)) if column != gone]
        return replace(self.with_columns(others), feature_sets=sets)

    def extended(self, rows: int) -> Self:
        """For adding rows: each new one is tied to no other."""
        added = np.arange(rows)
        ties = None if self.ties is None else np.r_[self.ties, self.ties.max() + 1 + added]
        stretches = (
            None
            if self.stretches is None
            else np.r_[self.stretches, self.stretches.max() + 1 + added]
        )
        absent = None if self.absent is None else np.pad(self.absent, [(0, rows), (0, 0)])
        return replace(self, ties=ties, singleton_groups=None, stretches=stretches, absent=absent)

    def frame(self, X: np.ndarray | None = None) -> pd.DataFrame:
        """These rows, or others, with the features' names."""
        return pd.DataFrame(self.X if X is None else X, columns=list(self.features))

    @property
    def labels(self) -> np.ndarray:
        """(rows,) class names, for estimators whose errors should name a class."""
        return np.asarray(self.classes)[self.y]

    @cached_property
    def fingerprint(self) -> str:
        """SHA-256 of the content, whatever the file's name or format."""
        digest = hashlib.sha256(json.dumps([self.classes, self.features]).encode())
        digest.update(self.X.astype("<f8").tobytes())
        for codes in (self.y, self.groups, self.singleton_groups):
            if codes is not None:
                digest.update(codes.astype("<i8").tobytes())
        return digest.hexdigest()

    def take(self, rows: np.ndarray) -> Self:
        by_row = {k: v for k, v in vars(self).items() if isinstance(v, np.ndarray | pd.Index)}
        taken: dict[str, Any] = {key: value[rows] for key, value in by_row.items()}
        if len(self.text):
            taken["text"] = self.text.iloc[rows].reset_index(drop=True)
        return replace(self, **taken)

    def tie(self, keys: Any) -> Self:
        """Also keep rows with equal `keys` on one side of every split, that of rows included."""
        codes = pd.factorize(np.asarray(keys))[0]
        return replace(self, ties=codes if self.ties is None else join(self.ties, codes))

    @property
    def row_noun(self) -> str:
        """What sentences call the rows."""
        is_whole = self.audio and not self.audio.get("window") and self.ties is None
        return "recordings" if is_whole else "rows"

    @property
    def splits(self) -> tuple[str, ...]:
        """The ways to split these rows. The last is the most trustworthy, and the default."""
        return ("rows",) if self.units is None else ("rows", "groups")

    @property
    def units(self) -> np.ndarray | None:
        """What the split "groups" holds out whole: the groups, or else the stretches."""
        return self.stretches if self.groups is None else self.groups

    @property
    def fill(self) -> dict[str, float] | None:
        """By feature, what stands for a missing value, if those are imputed."""
        if self.absent is None:
            return None
        known = np.where(self.absent, np.nan, self.X)
        return dict(zip(self.features, medians(known).tolist(), strict=True))

    def filled_from(self, rows: np.ndarray) -> Self:
        """With the medians of these rows alone in the cells that were missing."""
        if self.absent is None or not self.absent.any():
            return self
        known = np.where(self.absent[rows], np.nan, self.X[rows])
        return replace(self, X=np.where(self.absent, medians(known), self.X))


def medians(X: np.ndarray) -> np.ndarray:
    """Of each column's numbers, or 0 if it has none."""
    return pd.DataFrame(X).median().fillna(0).to_numpy()


def has_uneven_spread(X: np.ndarray) -> bool:
    spread = X.std(axis=0)[np.ptp(X, axis=0) > 0]
    return bool(len(spread) and spread.max() > _UNEVEN_SPREAD * spread.min() > 0)
