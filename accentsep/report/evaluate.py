"""The result of `evaluate` in words, tables and figures."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib.ticker import PercentFormatter

from accentsep.data import Dataset
from accentsep.report.canvas import COLOURS, GREY, literal, new_figure
from accentsep.report.fits import confusion_plot
from accentsep.report.summary import Plot, Summary, Table
from accentsep.report.wording import approximation
from accentsep.runtime.console import listing
from accentsep.runtime.serialise import csv_bytes

if TYPE_CHECKING:
    from accentsep.commands.evaluate import EvaluateResult


def summarise(result: "EvaluateResult") -> Summary:
    data, nested, titles = result.data, result.nested, result.nested.titles
    held_out = {"rows": "Rows split at random", "groups": f"Unseen {data.group_noun}"}
    if data.groups is not None:
        held_out["rows"] = f"Seen {data.group_noun} (rows split at random)"
    labelled = {
        held_out[split]: {titles[model]: values for model, values in scores.items()}
        for split, scores in result.scores.items()
    }
    summary = Summary("Accuracy to expect", tables=_tables(labelled, data))
    summary.plots["accuracy"] = _accuracy_plot(labelled)
    for split, scores in result.scores.items():
        answer = _sentence(scores, result.comparisons[split], titles, data.group_noun)
        summary.findings.append(f"{held_out[split]}: {answer}")
        for model, values in scores.items():
            for name in ("accuracy", "balanced_accuracy", "log_loss"):
                summary.metrics[f"{split}/{model}/{name}"] = values[name]
        if ours := nested.held_out[split].get("accentsep"):
            plot = confusion_plot(ours.counts, data.classes, held_out[split])
            summary.plots[f"confusion_{split}"] = plot
            for name, recall in scores["accentsep"]["recall"].items():
                summary.metrics[f"{split}/accentsep/recall/{name}"] = recall
    summary.findings += [
        f"{held_out[split]}: some training folds have no row of {listing(classes)}, "
        "so those test rows count as errors."
        for split, classes in result.never_trained.items()
        if classes
    ]
    summary.leading = len(summary.findings)
    summary.findings += _method(result)
    chosen = [
        {**each.place, "model": each.model, **each.chosen} for each in nested.outer if each.chosen
    ]
    files = {"chosen.csv": pd.DataFrame(chosen), "inner_trials.csv": nested.inner_trials()}
    summary.files = {name: csv_bytes(frame) for name, frame in files.items() if len(frame)}
    return summary


def _sentence(
    scores: dict[str, Any], versus: dict[str, Any], names: dict[str, str], groups: str
) -> str:
    if not versus:
        each = [f"{names[model]} {values['accuracy']:.1%}" for model, values in scores.items()]
        return f"accuracy is {', '.join(each)}."
    ours = scores["accentsep"]
    if ours["accuracy_interval"] is None:
        return (
            f"accuracy was {ours['accuracy']:.1%}, but only one or two {groups} were tested, too "
            "few for an interval or a comparison; use more of them, or folds instead of --holdout."
        )
    low, high = ours["accuracy_interval"]
    text = (
        f"expect {ours['accuracy']:.1%} accuracy (95% interval {low:.1%} to {high:.1%}; "
        f"balanced {ours['balanced_accuracy']:.1%})."
    )
    learners = [model for model in versus if model != "majority"]
    rivals = {}
    if learners:
        best = max(learners, key=lambda model: scores[model]["accuracy"])
        rivals[best] = f"the best baseline, {names[best]}"
    if "majority" in versus:
        rivals["majority"] = "always naming the largest class"
    for model, rival in rivals.items():
        verdict = versus[model]["verdict"]
        subject = "it is" if verdict == "too close to call" else "accentsep is"
        text += f" Against {rival} ({scores[model]['accuracy']:.1%}), {subject} {verdict}."
    return text


def _method(result: "EvaluateResult") -> list[str]:
    nested, tuning = result.nested, result.nested.tuning
    largest = max(len(each.fold[0]) for each in nested.outer)
    by_groups = any(map(nested.resamples_groups, result.scores))
    units = f"whole {result.data.group_noun}" if by_groups else "rows"
    sentences = [
        "Every model was tuned inside each outer split and scored only on rows it never saw; "
        f"the intervals resample {units}."
    ]
    if largest > tuning.rows:
        sentences.append(
            f"Tuning used a sample of about {tuning.rows:,} training rows, "
            "and the final fits used them all."
        )
    if any(each.chosen.get("space") == "kpca" for each in nested.outer):
        sentences += approximation("kpca", largest)
    return sentences


def _tables(labelled: dict[str, dict[str, Any]], data: Dataset) -> dict[str, Table]:
    entries = [(s, m, values) for s, by_model in labelled.items() for m, values in by_model.items()]
    scores = pd.DataFrame(
        {
            "held out": split,
            "model": model,
            "accuracy": values["accuracy"],
            "95% from": (values["accuracy_interval"] or (np.nan,))[0],
            "to": (values["accuracy_interval"] or (np.nan,))[-1],
            "balanced accuracy": values["balanced_accuracy"],
            "log loss": values["log_loss"],
        }
        for split, model, values in entries
    )
    recall = pd.DataFrame(
        {"held out": split, "class": name, **{m: v["recall"][name] for m, v in by_model.items()}}
        for split, by_model in labelled.items()
        for name in data.classes
    )
    return {
        "scores": Table(scores, "Every model on the same outer folds."),
        "recall": Table(recall, "The share of each class's rows that each model got right."),
    }


def _accuracy_plot(scores: dict[str, dict[str, Any]]) -> Plot:
    """A panel for each split, and in it a line for each model."""
    size = (2.4 + 3.6 * len(scores), 3.6)
    figure, panels = new_figure(len(scores), size=size, sharey=True, squeeze=False)
    for axes, (split, models) in zip(panels[0], scores.items(), strict=True):
        for height, (model, values) in enumerate(models.items()):
            colour = COLOURS[0] if model == "accentsep" else GREY
            if values["accuracy_interval"]:
                axes.hlines(height, *values["accuracy_interval"], color=colour, lw=2)
            axes.plot(values["accuracy"], height, "o", color=colour, clip_on=False)
            where, text = (min(values["accuracy"], 0.94), height), f"{values['accuracy']:.1%}"
            axes.annotate(text, where, (0, 6), textcoords="offset points", ha="center", size=9)
        axes.set_yticks(range(len(models)), list(models))
        axes.set(xlim=(0, 1), ylim=(len(models) - 0.5, -0.7), xlabel="accuracy")
        axes.set_title(literal(split, 60), fontsize=10)
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        axes.grid(axis="x", alpha=0.25)
    return Plot(figure, "Accuracy on held-out rows, with 95% intervals.")
