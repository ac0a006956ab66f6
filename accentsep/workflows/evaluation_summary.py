"""What the outer folds add up to: scores with intervals, comparisons and findings."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from accentsep.data import Dataset
from accentsep.report.evaluation import accuracy_plot
from accentsep.report.fits import confusion_plot
from accentsep.report.summary import Table
from accentsep.report.wording import approximation
from accentsep.runtime.console import listing
from accentsep.runtime.serialise import csv_bytes
from accentsep.search.nested import Contest
from accentsep.settings.study import EvaluateSettings
from accentsep.validation.intervals import interval, resample
from accentsep.validation.scores import confusion, score
from accentsep.validation.splits import never_trained
from accentsep.workflows.result import Result
from accentsep.workflows.study_summary import trial_table

MODELS = {
    "accentsep": "accentsep",
    "svm": "tuned RBF SVM",
    "knn": "tuned k-NN",
    "qda": "QDA",
    "lda": "LDA",
    "majority": "majority class",
}


@dataclass
class _Scored:
    """One model under one split, over all its folds and repeats."""

    values: dict[str, Any]
    draws: dict[str, np.ndarray]
    n_units: int
    counts: np.ndarray

    @classmethod
    def of(cls, contests: list[Contest], data: Dataset, seed: int) -> Self:
        rows = np.concatenate([contest.fold[1] for contest in contests])
        y, log_proba = data.y[rows], np.vstack([contest.log_proba for contest in contests])
        units = rows if data.groups is None else data.groups[rows]
        draws, n_units = resample(y, log_proba, units, seed), len(np.unique(units))
        scores, counts = score(y, log_proba), confusion(y, log_proba.argmax(1), len(data.classes))
        values = {
            "accuracy": 1 - scores.error,
            "balanced_accuracy": 1 - scores.balanced_error,
            "log_loss": scores.log_loss,
            **{f"{name}_interval": interval(each, n_units) for name, each in draws.items()},
            "recall": {
                name: counts[code, code] / counts[code].sum() if counts[code].any() else None
                for code, name in enumerate(data.classes)
            },
        }
        return cls(values, draws, n_units, counts)

    def against(self, other: "_Scored") -> dict[str, Any]:
        low, high = interval(self.draws["accuracy"] - other.draws["accuracy"], self.n_units)
        verdict = "better" if low > 0 else "worse" if high < 0 else "too close to call"
        difference = self.values["accuracy"] - other.values["accuracy"]
        return {"difference": difference, "interval": (low, high), "verdict": verdict}


def summarise(contests: list[Contest], settings: EvaluateSettings, data: Dataset) -> Result:
    names = MODELS | ({"knn": f"{settings.neighbours}-NN"} if settings.neighbours else {})
    held_out = {"rows": "Rows split at random", "groups": f"Unseen {data.group_noun}"}
    if data.groups is not None:
        held_out["rows"] = f"Seen {data.group_noun} (rows split at random)"
    result = Result(
        "Accuracy to expect", values={"scores": {}, "comparisons": {}, "never_trained": {}}
    )
    scores, caveats = result.values["scores"], []
    for split in dict.fromkeys(contest.split for contest in contests):
        own = [contest for contest in contests if contest.split == split]
        scored = {
            model: _Scored.of([c for c in own if c.model == model], data, settings.seed)
            for model in dict.fromkeys(contest.model for contest in own)
        }
        scores[split] = {model: each.values for model, each in scored.items()}
        ours = scored.pop("accentsep", None)
        versus = {model: ours.against(each) for model, each in scored.items()} if ours else {}
        result.values["comparisons"][split] = versus
        result.findings.append(f"{held_out[split]}: {_sentence(scores[split], versus, names)}")
        missing = never_trained(data, [contest.fold for contest in own])
        result.values["never_trained"][split] = missing
        if missing:
            caveats.append(
                f"{held_out[split]}: some training folds have no row of {listing(missing)}, "
                "so those test rows count as errors."
            )
        if ours:
            plot = confusion_plot(ours.counts, data.classes, held_out[split])
            result.plots[f"confusion_{split}"] = plot
    result.leading = len(result.findings) + len(caveats)
    result.findings += [*caveats, *_method(contests, settings, data)]
    labelled = {held_out[s]: {names[m]: v for m, v in each.items()} for s, each in scores.items()}
    result.plots = {"accuracy": accuracy_plot(labelled), **result.plots}
    result.tables = _tables(labelled, data)
    result.files = _tuning_files(contests)
    result.metrics = {
        f"{split}/{model}/{name}": values[name]
        for split, by_model in scores.items()
        for model, values in by_model.items()
        for name in ("accuracy", "balanced_accuracy", "log_loss")
    } | {
        f"{split}/accentsep/recall/{name}": recall
        for split, by_model in scores.items()
        for name, recall in by_model.get("accentsep", {}).get("recall", {}).items()
    }
    return result


def _sentence(scores: dict[str, Any], versus: dict[str, Any], names: dict[str, str]) -> str:
    if not versus:
        each = [f"{names[model]} {values['accuracy']:.1%}" for model, values in scores.items()]
        return f"accuracy is {', '.join(each)}."
    ours = scores["accentsep"]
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


def _method(contests: list[Contest], settings: EvaluateSettings, data: Dataset) -> list[str]:
    largest = max(len(contest.fold[0]) for contest in contests)
    units = "rows" if data.groups is None else f"whole {data.group_noun}"
    sentences = [
        "Every model was tuned inside each outer split and scored only on rows it never saw; "
        f"the intervals resample {units}."
    ]
    if largest > settings.tuning_rows:
        sentences.append(
            f"Tuning used a sample of about {settings.tuning_rows:,} training rows, "
            "and the final fits used them all."
        )
    if any(contest.trials for contest in contests):
        sentences += approximation(settings.space, largest)
    return sentences


def _tables(labelled: dict[str, dict[str, Any]], data: Dataset) -> dict[str, Table]:
    entries = [(s, m, values) for s, by_model in labelled.items() for m, values in by_model.items()]
    scores = pd.DataFrame(
        {
            "held out": split,
            "model": model,
            "accuracy": values["accuracy"],
            "95% from": values["accuracy_interval"][0],
            "to": values["accuracy_interval"][1],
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


def _tuning_files(contests: list[Contest]) -> dict[str, bytes]:
    def place(contest: Contest) -> dict[str, Any]:
        return {"split": contest.split, "repeat": contest.repeat, "fold": contest.number}

    inner = [trial_table(c.trials).assign(**place(c)) for c in contests if c.trials]
    chosen = [{**place(c), "model": c.model, **c.chosen} for c in contests if c.chosen]
    files = {"chosen.csv": csv_bytes(pd.DataFrame(chosen))} if chosen else {}
    if inner:
        files["inner_trials.csv"] = csv_bytes(pd.concat(inner).drop(columns="seconds"))
    return files
