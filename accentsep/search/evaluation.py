"""What the outer folds add up to: scores, comparisons, and the table of held-out predictions."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from accentsep.data import Dataset
from accentsep.models.model import prediction_frame
from accentsep.search.nested import OURS, OuterFold, Tuning
from accentsep.search.objectives import objectives
from accentsep.search.trials import trial_table
from accentsep.validation.intervals import FEWEST_UNITS, HeldOut
from accentsep.validation.scores import mean_by_group
from accentsep.validation.splits import never_trained, split_groups


@dataclass
class Evaluation:
    data: Dataset
    tuning: Tuning
    titles: dict[str, str]
    """What sentences call each model."""
    outer: list[OuterFold]
    unseen_groups: list[str]
    """The splits that never train on a group that they test."""

    @property
    def score(self) -> str:
        """What models are compared by."""
        is_balanced = objectives()[self.tuning.options["objective"]].is_balanced
        return "balanced_accuracy" if is_balanced else "accuracy"

    @property
    def positive(self) -> int:
        """With two classes, the one to detect: the user's, or else the last."""
        return self.data.classes.index(self.data.positive) if self.data.positive else 1

    @cached_property
    def folds(self) -> dict[str, dict[str, list[OuterFold]]]:
        """By split and model."""
        found: dict[str, dict[str, list[OuterFold]]] = {}
        for each in self.outer:
            found.setdefault(each.split, {}).setdefault(each.model, []).append(each)
        return found

    @cached_property
    def held_out(self) -> dict[str, dict[str, HeldOut]]:
        return {
            split: {
                model: self._pool(own, lambda each: each.log_proba) for model, own in models.items()
            }
            for split, models in self.folds.items()
        }

    def units(self, split: str) -> np.ndarray:
        """What intervals resample. A score for rows of the same one or two speakers takes rows."""
        groups = split_groups(self.data, split if split in self.data.splits[1:] else None)
        if groups is not None and (split != "rows" or len(np.unique(groups)) >= FEWEST_UNITS):
            return groups
        return np.arange(len(self.data.y)) if self.data.ties is None else self.data.ties

    def _pool(self, folds: list[OuterFold], predictions: Callable[[OuterFold], Any]) -> HeldOut:
        rows = np.concatenate([each.fold[1] for each in folds])
        log_proba, units = np.vstack([*map(predictions, folds)]), self.units(folds[0].split)
        return HeldOut(self.data.y[rows], log_proba, rows, units[rows], self.tuning.options["seed"])

    def _values(self, held_out: HeldOut) -> dict[str, Any]:
        return held_out.values(self.data.classes, self.positive)

    def scores(self) -> dict[str, Any]:
        return {
            split: {model: self._values(each) for model, each in models.items()}
            for split, models in self.held_out.items()
        }

    def comparisons(self) -> dict[str, Any]:
        return {
            split: {
                m: own[OURS].against(own[m], self.score) for m in own if m != OURS and OURS in own
            }
            for split, own in self.held_out.items()
        }

    def confusions(self) -> dict[str, Any]:
        """Of accentsep's model, or else of the first that was scored."""
        return {
            split: next(iter(models.values())).confusions(self.data.classes)
            for split, models in self.held_out.items()
        }

    def never_trained(self) -> dict[str, list[str]]:
        return {
            split: never_trained(self.data, [each.fold for each in next(iter(models.values()))])
            for split, models in self.folds.items()
        }

    def by_group(self) -> dict[str, Any]:
        """The scores of one decision for each unseen group, if each group has one class."""
        groups, y = self.data.groups, self.data.y
        if groups is None or pd.Series(y).groupby(groups).nunique().max() > 1:
            return {}
        class_of, found = pd.Series(y).groupby(groups).first(), {}
        for split in self.unseen_groups:
            found[split] = dict.fromkeys(self.titles)
            for model, folds in self.folds[split].items():
                decided = [mean_by_group(each.log_proba, groups[each.fold[1]]) for each in folds]
                log_proba, tested = map(np.concatenate, zip(*decided, strict=True))
                pooled = HeldOut(class_of[tested].to_numpy(), log_proba, tested, tested, 0)
                found[split][model] = self._values(pooled)
        return found

    def feature_sets(self) -> dict[str, Any]:
        """By set, as `scores`, with the difference from the split's best set in `against_best`."""
        found: dict[str, Any] = {}
        for split, models in self.folds.items():
            folds = models.get(OURS, [])
            pooled = {
                name: self._pool(folds, lambda each, name=name: each.by_feature_set[name])  # type: ignore[misc]
                for name in self.data.feature_sets
                if folds and all(name in each.by_feature_set for each in folds)
            }
            values = {name: self._values(each) for name, each in pooled.items()}
            for name, each in pooled.items():
                best = max(values, key=lambda other: values[other][self.score])
                versus = {"best": best, **each.against(pooled[best], self.score)}
                own = values[name] | {"against_best": None if name == best else versus}
                found.setdefault(name, {})[split] = {OURS: own}
        return found

    def predictions(self) -> pd.DataFrame:
        """A row for each held-out prediction, with the caller's own index and labels."""
        data, rows = self.data, np.concatenate([each.fold[1] for each in self.outer])
        labels = pd.Series(data.class_values or data.classes).to_numpy()
        log_proba = np.vstack([each.log_proba for each in self.outer])
        places = pd.DataFrame({**each.place, "model": each.model} for each in self.outer)
        frame = places.take(places.index.repeat([len(each.fold[1]) for each in self.outer]))
        frame = frame.reset_index(drop=True).assign(**{"true label": labels[data.y[rows]]})
        frame.insert(0, "line", data.lines[rows])
        predicted = prediction_frame(log_proba, data.classes).assign(
            label=labels[log_proba.argmax(axis=1)]
        )
        text = (
            data.text.drop(columns=data.label, errors="ignore").reindex(rows).reset_index(drop=True)
        )
        frame = frame.join(predicted)
        frame = frame.join(text.rename(columns={name: f"{name} (table)" for name in frame}))
        return frame.set_axis(rows if data.index is None else data.index[rows])

    def inner_trials(self) -> pd.DataFrame:
        tables = [
            trial_table(each.trials).assign(**each.place) for each in self.outer if each.trials
        ]
        return pd.concat(tables).drop(columns="seconds") if tables else pd.DataFrame()

    def chosen(self) -> pd.DataFrame:
        return pd.DataFrame(
            {**each.place, **member, "model": each.model}
            for each in self.outer
            for member in each.chosen
        )
