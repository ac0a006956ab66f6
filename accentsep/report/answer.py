"""The few plain sentences that open a report. They need only what the stages stored."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from accentsep.data import Dataset
from accentsep.data.confounds import OPENING
from accentsep.report.page import Section
from accentsep.report.wording import percent
from accentsep.runtime.console import shortened

MOST_WORDS = 90
CLEAR_YES, QUALIFIED_YES = 0.75, 0.4
"""How far the accuracy must have come from guessing towards no errors."""
CLEAR_GAP = 0.1
"""A difference in accuracy that is worth a sentence."""


@dataclass
class Evidence:
    """What the stages found on the most trustworthy split. Earlier versions stored fewer keys."""

    data: Dataset
    sections: Mapping[str, Section]

    def evaluated(self, key: str, split: str | None = None) -> Any:
        return self.sections["evaluate"].values.get(key, {}).get(split or self.data.splits[-1], {})

    @property
    def ours(self) -> dict[str, Any]:
        return self.evaluated("scores").get("accentsep", {})

    @property
    def guess(self) -> float:
        return float(np.bincount(self.data.y).max() / len(self.data.y))

    @property
    def beats_guessing(self) -> bool:
        verdict = self.evaluated("comparisons").get("majority", {}).get("verdict")
        return verdict == "better" and self.ours["accuracy"] > self.guess

    @property
    def beats_chance_by_class(self) -> bool:
        """A model can find small classes, and still be right no more often than the largest."""
        return (self.ours.get("balanced_accuracy_interval") or [0])[0] > 1 / len(self.data.classes)

    @property
    def familiar(self) -> float | None:
        """The accuracy on speakers that the model has heard, if it is clearly higher."""
        seen = self.evaluated("scores", "rows").get("accentsep", {}).get("accuracy", 0)
        return seen if seen >= self.ours["accuracy"] + CLEAR_GAP else None

    @property
    def people(self) -> str:
        """Such as "speakers", however they were found."""
        return self.data.group_noun.removeprefix("inferred ")

    @property
    def confounds(self) -> list[str]:
        return [note for note in self.data.notes if note.startswith(OPENING)]


def answer(evidence: Evidence) -> list[str]:
    """Fewer classes and features are named, and then none, until the words fit."""
    if not evidence.ours:
        return ["Not known: no model could be tested on rows that it had not seen."]
    opening = [_verdict(evidence), _accuracy(evidence)]
    if evidence.confounds:
        opening.append("Caution: how the recordings were cut or saved also predicts their class.")
    for most in (3, 2, 1):
        sentences = [*opening, *_mistakes(evidence, min(most, 2)), *_features(evidence, most)]
        if len(" ".join(sentences).split()) <= MOST_WORDS:
            return sentences
    return opening


def _verdict(evidence: Evidence) -> str:
    data, ours = evidence.data, evidence.ours
    classes = f"the {len(data.classes):,} classes"
    if not ours["accuracy_interval"]:
        return f"Too few {data.group_noun} were tested to say whether {classes} can be told apart."
    gain = (ours["accuracy"] - evidence.guess) / (1 - evidence.guess)
    if gain >= CLEAR_YES and not evidence.beats_guessing:
        return f"Probably, but too little was tested to be sure that {classes} can be told apart."
    if evidence.beats_guessing:
        if gain >= CLEAR_YES:
            return f"Yes, {classes} can be told apart."
        if gain >= QUALIFIED_YES:
            return f"Yes, {classes} can be told apart, though with many mistakes."
    if evidence.beats_guessing or evidence.beats_chance_by_class:
        return f"Only partly: {classes} differ, but are often confused."
    opening = f"Not for new {evidence.people}" if evidence.familiar else "Not reliably"
    return f"{opening}: {classes} are not told apart clearly better than by guessing."


def _accuracy(evidence: Evidence) -> str:
    data, ours, rows = evidence.data, evidence.ours, evidence.data.row_noun
    tested = f"{rows} from new {data.group_noun}"
    if data.groups is None:
        tested = f"new {rows}" if data.units is None else f"{rows} in new stretches of the table"
    ends = " to ".join(map(percent, ours["accuracy_interval"] or ()))
    text = (
        f"The model gets {percent(ours['accuracy'])} of {tested} right"
        + (f" (probably {ends})" if ends else "")
        + f"; always guessing the largest class gets {percent(evidence.guess)}."
    )
    if data.groups is None:
        return f"{text} That holds for new speakers only if no two {rows} share one."
    if seen := evidence.familiar:
        return f"{text} On familiar {evidence.people} it gets {percent(seen)}."
    return text


def _mistakes(evidence: Evidence, most: int) -> list[str]:
    name = dict(zip(evidence.data.classes, shortened(evidence.data.classes, 30), strict=True))
    recalls = {key: share for key, share in evidence.ours["recall"].items() if share is not None}
    if evidence.ours["accuracy"] == 1:
        return ["No classes were confused."]
    ranked = sorted(recalls, key=recalls.__getitem__)
    if len(name) > 2 and recalls[ranked[-1]] > 0.95 and sum(recalls.values()) < 1.05:
        return [f"It recognises only '{name[ranked[-1]]}', and confuses the other classes with it."]
    if len(name) > 2 and (pairs := evidence.evaluated("confusions")):
        named = ["'{}' with '{}'".format(*map(name.get, pair["classes"])) for pair in pairs[:most]]
        return [f"It most often confuses {', and '.join(named)}."]
    found = [f"{percent(recalls[key])} of '{name[key]}'" for key in ranked[-1:] + ranked[:-1][:1]]
    return [f"It recognises {' and '.join(found)}."]


def _features(evidence: Evidence, most: int) -> list[str]:
    sets = evidence.sections["evaluate"].values.get("feature_sets", {})
    split, ranked = evidence.data.splits[-1], evidence.sections["ranking"].values
    alone = {
        name: own[split]["accentsep"]["accuracy"] for name, own in sets.items() if split in own
    }
    differ = evidence.beats_guessing or evidence.beats_chance_by_class
    if len(alone) > 1:
        best = max(alone, key=alone.__getitem__)
        kind = ", from a pretrained model" * best.startswith("encoder")
        if alone[best] <= evidence.guess:
            return ["No set of features that was tried beats guessing."]
        opening = "The features that carry most" if differ else "The most promising features"
        return [f"{opening} are {best}{kind} ({percent(alone[best])} alone)."]
    if not ranked:
        return []
    useful = min(most, int(np.argmin(ranked["cv_loss"] or ranked["train_loss"])) + 1)
    *others, last = shortened(ranked["ranking"][:useful], 30)
    named = f"are {', '.join(others)} and {last}" if others else f"is {last}"
    if not differ:
        return [f"The most promising feature{'s' * bool(others)} {named}."]
    return [f"The {'features that carry' if others else 'feature that carries'} most {named}."]
