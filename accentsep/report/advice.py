"""What to do next, from what an analysis found. The most pressing comes first."""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd

from accentsep.audit.groups import WHOLE
from accentsep.report.answer import CLEAR_GAP, Evidence
from accentsep.report.describe import name_the_speakers
from accentsep.report.wording import percent
from accentsep.runtime.console import count, listing
from accentsep.runtime.shell import join

MOST_STEPS = 6
WANTED_MARGIN = 0.05


def next_steps(evidence: Evidence, study: str) -> list[str]:
    if not evidence.ours:
        return [*_doubts(evidence), *evidence.sections["evaluate"].findings[:1]]
    steps = [*_doubts(evidence), *_more_data(evidence), *_better_model(evidence)]
    if evidence.beats_guessing:
        use = join(["accentsep", "predict", "--model", study, "--data", "NEW"])
        last = f"Label new {evidence.data.row_noun} with: {use}"
    else:
        last = "Do not rely on this model's labels yet: it has not clearly beaten guessing."
    return [*steps[: MOST_STEPS - 1], last]


def _doubts(evidence: Evidence) -> Iterator[str]:
    """What could make the answer wrong."""
    data, decided = evidence.data, evidence.data.decisions
    yield from evidence.confounds
    if data.groups is None:
        yield name_the_speakers(data)
    elif decided.group:
        yield (
            f"Check that the {data.groups.max() + 1:,} {data.group_noun} found in "
            f"'{decided.group}' are your speakers or subjects; if not, name them with --group."
        )
    if aside := [name for name in decided.set_aside if name != decided.group]:
        yield (
            f"Check what was left out for giving the class or the speaker away: "
            f"{listing(map(repr, aside), 4)}. --keep restores a real measurement."
        )


def _more_data(evidence: Evidence) -> Iterator[str]:
    data, interval = evidence.data, evidence.ours["accuracy_interval"]
    noun, size = data.row_noun, len(data.y)
    if data.groups is not None:
        noun, size = evidence.people, data.groups.max() + 1
    if lacking := evidence.evaluated("never_trained"):
        names = listing(map(repr, lacking), 4)
        yield f"Collect more {noun} of {names}: there are too few to both learn and test."
    if not interval:
        yield f"Collect more {noun}: it takes three to say how far the accuracy can be trusted."
    elif (margin := (interval[1] - interval[0]) / 2) > 1.2 * WANTED_MARGIN:
        needed = size * (margin / WANTED_MARGIN) ** 2
        yield (
            f"Collect more {noun}. With {size:,}, the accuracy is known to within "
            f"{100 * margin:.0f} points; within {100 * WANTED_MARGIN:.0f} would take about "
            f"{round(needed, 1 - int(math.log10(needed))):,.0f}."
        )


def _better_model(evidence: Evidence) -> Iterator[str]:
    data, ours = evidence.data, evidence.ours
    if data.groups is not None and (seen := evidence.familiar):
        gap = f"{100 * (seen - ours['accuracy']):.0f} points"
        has_all_classes = pd.crosstab(data.groups, data.y).all(axis=None)
        remedy = f"More {evidence.people} will help more than more rows from these."
        if (
            has_all_classes
            and data.group
            and data.decisions.pattern == WHOLE
            and not data.normalised_by
        ):
            remedy = "Try --normalise speaker, which puts each one's features on a common scale."
        yield f"The model does {gap} better on {evidence.people} that it knows. {remedy}"
    if data.audio and not any(key.startswith("encoder") for key in data.audio):
        yield "For speech, add a pretrained model's features with --extract mfcc encoder."
    if ours["balanced_accuracy"] < ours["accuracy"] - CLEAR_GAP:
        yield (
            "The model favours large classes: averaged over the classes it gets "
            f"{percent(ours['balanced_accuracy'])} right. If all matter equally, use "
            "accentsep search --objective balanced_error."
        )
    scores, versus = evidence.evaluated("scores"), evidence.evaluated("comparisons")
    if better := [m for m in versus if versus[m]["verdict"] == "worse" and m != "majority"]:
        best = max(better, key=lambda model: scores[model]["accuracy"])
        yield (
            f"The baseline {best} did clearly better ({percent(scores[best]['accuracy'])}); "
            f"accentsep search --models gaussian {best} tunes and blends both."
        )
    pairs = evidence.evaluated("confusions")
    if len(data.classes) > 2 and evidence.beats_guessing and pairs and pairs[0]["share"] >= 0.05:
        yield (
            "Look at '{}' and '{}', which are swapped in {} of their rows. ".format(
                *pairs[0]["classes"], percent(pairs[0]["share"])
            )
            + "To check those rows' labels, list them with accentsep evaluate --output FILE.csv."
        )
    yield from _fewer_features(evidence)


def _fewer_features(evidence: Evidence) -> Iterator[str]:
    ranked, data = evidence.sections["ranking"].values, evidence.data
    if data.audio or not evidence.beats_guessing or not ranked.get("nested_errors"):
        return
    accuracies = 1 - np.array(ranked["nested_errors"]) / len(data.y)
    enough = int(np.argmax(accuracies >= evidence.ours["accuracy"] - 0.02)) + 1
    names = ranked["ranking"][:enough]
    is_close = accuracies[enough - 1] >= evidence.ours["accuracy"] - 0.02
    if is_close and enough <= min(6, len(data.features) / 2) and {*names} <= {*data.features}:
        yield (
            f"You may need only {count(enough, 'feature')}, with which a simpler model got "
            f"{percent(accuracies[enough - 1])} right. Try {join(['--features', *names])}."
        )
