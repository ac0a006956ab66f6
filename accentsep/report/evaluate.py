"""The result of `evaluate` in words and tables."""

from typing import TYPE_CHECKING, Any

import pandas as pd

from accentsep.report import evaluate_plots as plots
from accentsep.report.approximations import final_approximations
from accentsep.report.confusions import add_overlaps, confusion_plot
from accentsep.report.summary import Summary, Table
from accentsep.report.wording import caveat, percent
from accentsep.runtime.console import listing
from accentsep.runtime.serialise import csv_bytes, large_csv_bytes

if TYPE_CHECKING:
    from accentsep.commands.evaluate import EvaluateResult

OURS = "accentsep"
SCORES = {
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced accuracy",
    "log_loss": "log loss",
    "macro_f1": "macro F1",
    "brier": "Brier score",
    "auc": "AUC",
    "sensitivity": "sensitivity",
    "specificity": "specificity",
}


def summarise(result: "EvaluateResult") -> Summary:
    evaluation, names = result.evaluation, split_names(result)
    summary = Summary("Accuracy to expect", params={"n_trials": evaluation.tuning.n_trials})
    summary.findings = [
        f"{names[split]}: {_answer(result, split)}" for split in reversed(result.scores)
    ]
    summary.findings += [
        f"{names[split]}: some training folds have no row of {listing(classes)}, "
        "so those test rows count as errors."
        for split, classes in result.never_trained.items()
        if classes
    ]
    summary.leading = len(summary.findings)
    last = list(result.scores)[-1]
    summary.findings += [
        *_details(result, last),
        *_feature_sets(result, last),
    ]
    for split, scores in result.scores.items():
        for model, values in scores.items():
            summary.metrics |= {f"{split}/{model}/{k}": values[k] for k in SCORES if k in values}
        for name, recall in scores.get(OURS, {}).get("recall", {}).items():
            summary.metrics[f"{split}/{OURS}/recall/{name}"] = recall
    _add_scores(summary, result, names)
    _add_held_out(summary, result, names)
    summary.findings += _method(result, last)
    files = {"chosen.csv": evaluation.chosen(), "inner_trials.csv": evaluation.inner_trials()}
    summary.files = {name: csv_bytes(frame) for name, frame in files.items() if len(frame)}
    summary.files["predictions.csv"] = large_csv_bytes(result.predictions)
    return summary


def _add_held_out(summary: Summary, result: "EvaluateResult", names: dict[str, str]) -> None:
    """What accentsep's own predictions show. A report has the most trustworthy split's alone."""
    evaluation, data = result.evaluation, result.evaluation.data
    ours = {split: own[OURS] for split, own in evaluation.held_out.items() if OURS in own}
    if not ours:
        return
    *_, last = ours
    for split, held_out in ours.items():
        plot = confusion_plot(held_out.counts, data.classes, names[split])
        plot.in_report = split == last
        summary.plots[f"confusion_{split}"] = plot
    counts = pd.DataFrame(ours[last].counts, columns=[f"as {name}" for name in data.classes])
    counts.insert(0, "True class", data.classes)
    summary.tables["confusion"] = Table(counts, f"{names[last]}: how each class was labelled.")
    add_overlaps(summary, data, ours[last], evaluation.score == "accuracy")
    named = {names[split]: held_out for split, held_out in ours.items()}
    summary.plots["calibration"] = plots.calibration_plot(named)
    if len(data.classes) == 2:
        positive = evaluation.positive
        summary.plots["roc"] = plots.roc_plot(named, positive, data.classes[positive])


def split_names(result: "EvaluateResult") -> dict[str, str]:
    data = result.evaluation.data
    names = {
        "rows": f"Rows split at random{caveat(data)}",
        "groups": f"Unseen {data.group_noun}",
        "custom": "Your split",
    }
    if data.stretches is not None:
        names["groups"] = "Unbroken stretches held out"
        names["rows"] = "Rows split at random (flattered by related neighbours)"
    if data.groups is not None:
        names["rows"] = f"Seen {data.group_noun} (rows split at random)"
        seen = "unseen" if "custom" in result.evaluation.unseen_groups else "some seen"
        names["custom"] += f" ({seen} {data.group_noun})"
    return names


def _estimate(values: dict[str, Any], score: str) -> str:
    """Such as "85.3% (81.0% to 88.9%)"."""
    form = "{:.3f}" if score in ("log_loss", "brier", "auc", "macro_f1") else "{:.1%}"
    interval = " to ".join(map(form.format, values[f"{score}_interval"] or ()))
    return form.format(values[score]) + (f" ({interval})" if interval else "")


def _answer(result: "EvaluateResult", split: str) -> str:
    evaluation, scores, versus = result.evaluation, result.scores[split], result.comparisons[split]
    score, titles = evaluation.score, evaluation.titles
    if OURS not in scores:
        each = [f"{titles[model]} {values[score]:.1%}" for model, values in scores.items()]
        return f"{SCORES[score]} is {', '.join(each)}."
    ours, noun = scores[OURS], evaluation.data.group_noun
    if ours[f"{score}_interval"] is None:
        return (
            f"{SCORES[score]} was {ours[score]:.1%}, but only one or two {noun} "
            "were tested, too few for an interval or a comparison; test on more of them."
        )
    other = "balanced" if score == "accuracy" else "plain"
    text = (
        "expect {:.1%} {} (95% interval {:.1%} to {:.1%}; ".format(
            ours[score], SCORES[score], *ours[f"{score}_interval"]
        )
        + f"{other} {ours['balanced_accuracy' if score == 'accuracy' else 'accuracy']:.1%})."
    )
    best = _best_rival(result, split)
    rivals = {
        best: f"the best baseline, {titles.get(best or '')}",
        "majority": "always naming the largest class",
    }
    for model, rival in rivals.items():
        if model in versus:
            verdict = versus[model]["verdict"]
            subject = "it is" if verdict == "too close to call" else "accentsep is"
            text += f" Against {rival} ({scores[model][score]:.1%}), {subject} {verdict}."
    return text


def _best_rival(result: "EvaluateResult", split: str) -> Any:
    learners = [model for model in result.comparisons[split] if model != "majority"]
    return max(
        learners, key=lambda m: result.scores[split][m][result.evaluation.score], default=None
    )


def _details(result: "EvaluateResult", split: str) -> list[str]:
    """What else the most trustworthy split shows."""
    evaluation, data, sentences = result.evaluation, result.evaluation.data, []
    if not (ours := result.scores[split].get(OURS)):
        return []
    if decided := result.by_group.get(split):
        sentences.append(
            f"With one decision for each of the {data.group_noun}, from the mean of their rows' "
            f"probabilities, accuracy is {_estimate(decided[OURS], 'accuracy')}."
        )
    shown = [key for key in list(SCORES)[3:] if ours.get(key) is not None]
    detected = (
        f", in detecting '{data.classes[evaluation.positive]}'" if "sensitivity" in shown else ""
    )
    others = ", ".join(f"{SCORES[key]} {_estimate(ours, key)}" for key in shown)
    sentences.append(f"{split_names(result)[split]}, other scores: {others}{detected}.")
    pairs = [
        "'{}' and '{}' ({})".format(*p["classes"], percent(p["share"]))
        for p in result.confusions[split][:3]
    ]
    if pairs and len(data.classes) > 2:
        sentences.append(
            f"Most often taken for each other, by their share of rows: {', '.join(pairs)}."
        )
    if (best := _best_rival(result, split)) and result.comparisons[split][best]["difference"] < 0:
        advice = (
            f"accentsep search --models gaussian {best} tunes both, blends them and logs the model"
        )
        if best in evaluation.tuning.rivals:
            advice = "to serve it, fit it on all rows and log it with mlflow.sklearn.log_model"
        sentences.append(
            f"The score of {evaluation.titles[best]} is higher than accentsep's; {advice}."
        )
    return sentences


def _feature_sets(result: "EvaluateResult", split: str) -> list[str]:
    sets = {name: own[split][OURS] for name, own in result.feature_sets.items() if split in own}
    if len(sets) < 2:
        return []
    score = result.evaluation.score
    best = next(name for name, values in sets.items() if not values["against_best"])
    worse = [
        name for name in sets if name != best and sets[name]["against_best"]["verdict"] == "worse"
    ]
    close = [name for name in sets if name not in (best, *worse)]
    return [
        f"Of the feature sets alone, {best} has the highest {SCORES[score]}, "
        f"{_estimate(sets[best], score)}."
        + (f" Clearly worse on the same folds: {listing(worse)}." if worse else "")
        + (f" Too close to call: {listing(close)}." if close else "")
    ]


def _method(result: "EvaluateResult", split: str) -> list[str]:
    evaluation, tuning = result.evaluation, result.evaluation.tuning
    largest = max(len(each.fold[0]) for each in evaluation.outer)
    by_groups = evaluation.units(split) is evaluation.data.units
    units = f"whole {evaluation.data.group_noun}" if by_groups else "rows"
    sentences = [
        "Every model was tuned and calibrated inside each outer split, and scored only on rows it "
        f"never saw; the intervals resample {units}."
    ]
    if largest > tuning.rows:
        sentences.append(
            f"Tuning used a sample of about {tuning.rows:,} training rows, "
            "and the final fits used them all."
        )
    members = [member for each in evaluation.outer for member in each.chosen]
    sentences += final_approximations(members, min(largest, tuning.rows), largest)
    if result.output:
        sentences.append(f"Wrote every held-out prediction to {result.output}.")
    return sentences


def _add_scores(summary: Summary, result: "EvaluateResult", names: dict[str, str]) -> None:
    score, titles = result.evaluation.score, result.evaluation.titles

    def labelled(scores: dict[str, Any]) -> dict[str, Any]:
        return {names[s]: {titles[m]: v for m, v in own.items()} for s, own in scores.items()}

    models, sets = labelled(result.scores), {}  # type: ignore[var-annotated]
    for name, splits in result.feature_sets.items():
        for split, own in splits.items():
            sets.setdefault(names[split], {})[name] = own[OURS]
    summary.plots["accuracy"] = plots.score_plot(models, score, "models")
    summary.tables["scores"] = Table(
        _score_table(models, "model"), "Every model's scores on the same rows."
    )
    recall = pd.DataFrame(
        {"held out": split, "class": name, **{m: v["recall"][name] for m, v in own.items()}}
        for split, own in models.items()
        for name in result.evaluation.data.classes
    )
    summary.tables["recall"] = Table(
        recall, "The share of each class's rows that each model got right."
    )
    if result.by_group:
        frame = _score_table(labelled(result.by_group), "model")
        summary.tables["by_group"] = Table(frame, "The scores of one decision a speaker or group.")
    if sets:
        summary.plots["feature_sets"] = plots.score_plot(sets, score, "feature sets")
        summary.tables["feature_sets"] = Table(
            _score_table(sets, "feature set"), "Each feature set alone."
        )


def _score_table(panels: dict[str, dict[str, Any]], heading: str) -> pd.DataFrame:
    rows = []
    for split, lines in panels.items():
        for name, values in lines.items():
            low, high = values["accuracy_interval"] or (None, None)
            row = {
                "held out": split,
                heading: name,
                "accuracy": values["accuracy"],
                "95% from": low,
                "to": high,
            }
            rows.append(row | {SCORES[key]: values[key] for key in SCORES if key in values})
    return pd.DataFrame(rows)
