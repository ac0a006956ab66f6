"""A separability answer as sentences, JSON, tables, plots and certificate files."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from accentsep.data import Dataset
from accentsep.report.separability import components_plot, pairs_plot
from accentsep.report.summary import Table
from accentsep.report.wording import SCALES
from accentsep.runtime.console import count, listing
from accentsep.separability import Fewest, Verdict
from accentsep.settings.separability import SeparabilitySettings
from accentsep.workflows.result import Result
from accentsep.workflows.space_choices import NOUNS, columns_phrase

MOST_CLASSES = 60
"""Pairs are tested for up to this many classes."""
WORDS = {True: "separable", False: "not separable", None: "undecided"}


@dataclass
class Outcome:
    """What was found for one gamma, or for the principal components."""

    gamma: float | None
    fewest: Fewest
    separable: bool | None
    perceptron: int | None = None

    @property
    def proved_count(self) -> int | None:
        return self.fewest.count if self.fewest.proved else None


@dataclass
class Answer:
    verdict: Verdict
    outcomes: list[Outcome] = field(default_factory=list)
    best: Outcome | None = None
    controls: dict[str, list[Fewest]] = field(default_factory=dict)
    """By what was shuffled; each shuffle at its own best gamma."""
    raw_controls: dict[str, list[bool | None]] = field(default_factory=dict)
    pairs: dict[tuple[int, int], bool | None] = field(default_factory=dict)
    rest: list[bool | None] = field(default_factory=list)
    part_columns: int = 0
    """How many columns `pairs` and `rest` were tested on."""


def summary(settings: SeparabilitySettings, data: Dataset, answer: Answer) -> Result:
    verdict, best = answer.verdict, answer.best
    result = Result(f"Separability in {NOUNS[settings.space]}s")
    result.findings = _verdict_sentences(settings, data, answer)
    result.values = {
        "separable": verdict.separable,
        "min_components": best and best.proved_count,
        "gamma": best and best.gamma,
        "columns": verdict.features.shape[1],
        "margin": verdict.margin,
        "blocking_lines": data.lines[verdict.blocking_rows].tolist(),
        "identical_lines": [data.lines[list(rows)].tolist() for rows in verdict.identical_rows],
        "by_gamma": [_outcome_json(outcome) for outcome in answer.outcomes],
        "controls": {},
    }
    numbers = {key: result[key] for key in ("separable", "min_components", "margin")}
    result.metrics = {key: float(value) for key, value in numbers.items() if value is not None}
    if verdict.separable is not None:
        result.files["certificate.npz"] = verdict.to_bytes()
    if best and best.proved_count and best.fewest.below is not None:
        result.files["certificate_below.npz"] = best.fewest.below.to_bytes()
    _add_controls(result, answer)
    result.leading = len(result.findings)
    _add_parts(result, settings, data, answer)
    if best and not verdict.identical_rows:
        _add_counts(result, settings, data, answer, best)
    if len(rows := verdict.blocking_rows):
        shares = np.sum(verdict.multipliers, axis=1)[rows]  # type: ignore[arg-type]
        table = pd.DataFrame(
            {"Line": data.lines[rows], "Class": data.labels[rows], "Weight": shares}
        )
        result.tables["blocking_rows"] = Table(
            table.sort_values("Weight", ascending=False),
            "Rows that cannot be separated even without the others, by their weight in the proof.",
        )
    if settings.space == "raw" and settings.scale != "none":
        result.findings.append(
            "No scaling changes this verdict, so the features were tested as read."
        )
    return result


def _verdict_sentences(settings: SeparabilitySettings, data: Dataset, answer: Answer) -> list[str]:
    verdict, best = answer.verdict, answer.best
    classes = f"The {len(data.classes)} classes"
    if verdict.identical_rows:
        lines = [
            " and ".join(map(str, data.lines[list(rows)][:6])) for rows in verdict.identical_rows
        ]
        return [
            f"{classes} are not separable in any space, because identical rows have different "
            f"labels: lines {listing(lines, joint='; ')}."
        ]
    where = columns_phrase(settings.space, verdict.features.shape[1], best.gamma if best else None)
    if best and settings.scale != "none":
        where += f" of the {SCALES[settings.scale]} features"
    if verdict.separable:
        first = (
            f"{classes} are linearly separable in {where}: checked weights keep every row at least "
            f"{verdict.margin:.2g} inside its own class's region."
        )
    elif verdict.separable is False:
        first = (
            f"{classes} are not linearly separable in {where}: a checked certificate shows that "
            f"{len(verdict.blocking_rows):,} of the {len(data.y):,} rows are enough to prevent it."
        )
    elif best and best.fewest.proved:
        first = (
            f"Undecided: the classes are not separable in {where}, and more were not tried; "
            "--max-components raises the limit."
        )
    else:
        first = f"Undecided in {where}: the answer lies within rounding error."
    if best is None:
        return [first]
    floors = [outcome.fewest.more_than + 1 for outcome in answer.outcomes]
    if k := best.proved_count:
        among = f" among the {len(floors)} gammas" if len(floors) > 1 else ""
        proof = f"The fewest that separate{among} are {k}, proved at {k} and at {k - 1}."
        if unsure := sum(floor < k for floor in floors):
            proof += f" At {count(unsure, 'other gamma')}, rounding error leaves fewer undecided."
        return [first, proof]
    if verdict.separable:
        return [first, f"The fewest were not proved; they are {min(floors)} or more."]
    if settings.space == "pca" and verdict.separable is False and not settings.n_components:
        return [first, "PCA is linear, so it cannot make inseparable classes separable."]
    return [first]


def _needs(fewest: Fewest) -> str:
    if fewest.count is None and fewest.more_than == 0:
        return "undecided"
    if fewest.count is None:
        return f"more than {fewest.more_than}"
    return str(fewest.count) if fewest.proved else f"{fewest.more_than + 1} to {fewest.count}"


def _outcome_json(outcome: Outcome) -> dict[str, Any]:
    return {
        "gamma": outcome.gamma,
        "separable": outcome.separable,
        "min_components": outcome.proved_count,
        "more_than": outcome.fewest.more_than,
        "at_most": outcome.fewest.count,
        "perceptron_components": outcome.perceptron,
    }


def _add_controls(result: Result, answer: Answer) -> None:
    for unit, verdicts in answer.raw_controls.items():
        result["controls"][_key(unit)] = {"separable": verdicts}
        tried = f"{count(len(verdicts), 'shuffle')} of the labels over {unit}"
        if all(verdict is False for verdict in verdicts):
            result.findings.append(
                f"The true labels do better than chance: none of {tried} is separable."
            )
        else:
            result.findings.append(
                f"The true labels do not clearly beat chance: of {tried}, "
                f"{verdicts.count(True)} separate too."
            )
    for unit, controls in answer.controls.items():
        assert answer.best
        true = answer.best.fewest.count or 0
        rivals = sum(control.more_than < true for control in controls)
        result["controls"][_key(unit)] = {
            "min_components": [control.count if control.proved else None for control in controls],
            "more_than": [control.more_than for control in controls],
            "true_labels_do_better": rivals == 0,
        }
        each = ", each at its best gamma" if len(answer.outcomes) > 1 else ""
        judgement = (
            f"the true labels, with {true}, do better than every shuffle"
            if rivals == 0
            else f"the true labels, with {true}, do not clearly do better, since {rivals} of those "
            "may need no more"
        )
        result.findings.append(
            f"Labels shuffled over {unit} "
            f"need {_span(controls)} components in "
            f"{count(len(controls), 'draw')}{each}: {judgement}."
        )


def _key(unit: str) -> str:
    return "rows" if unit == "rows" else "groups"


def _span(controls: list[Fewest]) -> str:
    counts = [control.count for control in controls if control.count]
    if len(counts) < len(controls):
        return f"more than {min(control.more_than for control in controls)}"
    return " to ".join(map(str, sorted({min(counts), max(counts)})))


def _add_parts(
    result: Result, settings: SeparabilitySettings, data: Dataset, answer: Answer
) -> None:
    names = data.classes
    pairs = [(names[a], names[b], verdict) for (a, b), verdict in answer.pairs.items()]
    rest = dict(zip(names, answer.rest, strict=False))
    result.values["pairs"] = [{"classes": [a, b], "separable": verdict} for a, b, verdict in pairs]
    result.values["one_vs_rest"] = rest
    if not pairs:
        result.findings.append(f"Pairs of classes are tested only up to {MOST_CLASSES} classes.")
    if len(pairs) < 2:
        return
    where = columns_phrase(settings.space, answer.part_columns)
    apart = [name for name, verdict in rest.items() if verdict]
    stuck = [f"{a}-{b}" for a, b, verdict in pairs if verdict is False]
    open_cases = [*answer.pairs.values(), *answer.rest].count(None)
    result.findings.append(
        f"In {where}, {sum(bool(pair[2]) for pair in pairs):,} of the {len(pairs):,} pairs of "
        "classes separate"
        + (f" (not {listing(stuck)})" if stuck else "")
        + f", and {len(apart)} of the {len(names)} classes from all the rest"
        + (f" ({listing(apart)})" if 0 < len(apart) < len(names) else "")
        + (f"; {count(open_cases, 'case')} stayed undecided." if open_cases else ".")
    )
    rows = [*pairs, *((name, "all the rest", verdict) for name, verdict in rest.items())]
    table = pd.DataFrame(
        [(a, b, WORDS[v]) for a, b, v in rows], columns=["Class", "Against", "Verdict"]
    )
    result.tables["pairs"] = Table(table, f"Two-class verdicts in {where}.")
    result.plots["pairs"] = pairs_plot(answer.pairs, answer.rest, names, where)


def _add_counts(
    result: Result, settings: SeparabilitySettings, data: Dataset, answer: Answer, best: Outcome
) -> None:
    outcomes = answer.outcomes
    estimates = [outcome.perceptron for outcome in outcomes if outcome.perceptron]
    if best.fewest.count:
        result.findings.append(
            f"A perceptron first ends its training without errors at {min(estimates)} components."
            if estimates
            else "A perceptron ends its training with errors at every count it was given."
        )
        result.findings.append(
            "Separability describes these rows; it does not measure accuracy on new ones."
        )
    table = pd.DataFrame(
        {
            "Gamma": [outcome.gamma for outcome in outcomes],
            "Fewest components": [_needs(outcome.fewest) for outcome in outcomes],
            "Perceptron's first error-free count": [str(o.perceptron or "none") for o in outcomes],
        }
    )
    result.tables["components"] = Table(
        table.dropna(axis=1), "The fewest components that separate, beside a perceptron's estimate."
    )
    if best.gamma is not None:
        result.params["gammas"] = [outcome.gamma for outcome in outcomes]
        result.plots["components"] = components_plot(
            [(o.gamma or 0.0, o.fewest, o.perceptron) for o in outcomes],
            best.gamma,
            answer.controls,
        )
