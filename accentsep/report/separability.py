"""The result of `separability` in words and tables."""

from typing import TYPE_CHECKING

import pandas as pd

from accentsep.report.separability_plots import VERDICTS, components_plot, pairs_plot
from accentsep.report.summary import Summary, Table
from accentsep.report.wording import NOUNS, SCALES, columns_phrase
from accentsep.runtime.console import count, listing
from accentsep.separability import FewestComponents, certificate_files
from accentsep.separability.analysis import MOST_CLASSES, GammaResult
from accentsep.separability.controls import LEAST_SHUFFLES, Control

if TYPE_CHECKING:
    from accentsep.commands.separability import SeparabilityResult


def summarise(result: "SeparabilityResult") -> Summary:
    data, asked, answer = result.data, result.asked, result.answer
    verdict, best = answer.verdict, answer.best
    findings = [*_verdict_sentences(result), *(_control(c, result) for c in answer.controls)]
    numbers = {key: result[key] for key in ("separable", "min_components", "margin")}
    numbers |= {f"p_value_{unit}": control["p_value"] for unit, control in result.controls.items()}
    below = best.fewest.below if best and result.min_components else None
    summary = Summary(
        f"Separability in {NOUNS[asked.space]}s",
        findings,
        leading=len(findings),
        params={"space": asked.space},
        metrics={key: float(value) for key, value in numbers.items() if value is not None},
        files=certificate_files(data, answer.space, verdict, below),
    )
    _add_pairs(summary, result)
    if best and not verdict.identical_rows:
        _add_counts(summary, result, best)
    if verdict.multipliers is not None:
        weights = verdict.multipliers.sum(axis=1)[verdict.blocking_rows]
        table = pd.DataFrame({"Line": result.blocking_lines, "Weight": weights})
        summary.tables["blocking_rows"] = Table(
            table.sort_values("Weight", ascending=False),
            "The lines of the table that no flat boundaries can separate, by their weight in the "
            "proof.",
        )
    if asked.space == "raw" and asked.scale != "none":
        findings.append("No scaling changes this verdict, so the features were tested as read.")
    if result.certificate:
        findings.append(f"The certificate is in {result.certificate}.")
    return summary


def _verdict_sentences(result: "SeparabilityResult") -> list[str]:
    data, asked, best = result.data, result.asked, result.answer.best
    classes = f"The {len(data.classes)} classes"
    if result.identical_lines:
        lines = [" and ".join(map(str, each[:6])) for each in result.identical_lines]
        return [
            f"{classes} are not separable in any space, because identical rows have different "
            f"labels: lines {listing(lines, joint='; ')}."
        ]
    where = columns_phrase(asked.space, result.columns, result.gamma)
    if best and asked.scale != "none":
        where += f" of the {SCALES[asked.scale]} features"
    if result.separable:
        first = (
            f"{classes} are linearly separable in {where}: flat boundaries put every row in its "
            "own class, and a checked certificate proves it."
        )
    elif result.separable is False:
        first = (
            f"{classes} are not linearly separable in {where}: flat boundaries always leave some "
            f"row on the wrong side. A checked certificate proves it from "
            f"{len(result.blocking_lines):,} of the {len(data.y):,} rows."
        )
    elif best and best.fewest.proved:
        first = (
            f"Undecided, so there is no certificate: the classes are not separable in {where}, and "
            "more were not tried; --max-components raises the limit."
        )
    else:
        first = (
            f"Undecided in {where}, so there is no certificate: rounding error hides the answer."
        )
    bounds = [each["more_than"] + 1 for each in result.by_gamma]
    if k := result.min_components:
        unsure = sum(bound < k for bound in bounds)
        among = f" at any of the {len(bounds)} gammas tried" if bounds[1:] and not unsure else ""
        proof = f"No fewer will do: with {k - 1:,}, the classes are proved inseparable{among}."
        if unsure:
            proof += f" At {count(unsure, 'other gamma')}, rounding error hides whether fewer do."
        return [first, proof] if k > 1 else [first]
    if best and result.separable:
        return [first, f"Fewer may do, but it takes at least {min(bounds):,}."]
    if asked.space == "pca" and result.separable is False and not asked.n_components:
        return [first, "PCA is linear, so it cannot make inseparable classes separable."]
    return [first]


def _control(control: Control, result: "SeparabilityResult") -> str:
    tried, best = len(control.separable), result.answer.best
    columns = (best and best.fewest.count) or result.columns
    sentence = (
        f"The true labels {'beat' if control.significant else 'do not clearly beat'} chance over "
        f"{control.unit} (p = {control.p_value:.3g}): with the labels shuffled among them, "
        f"{control.as_good or 'none'} of {count(tried, 'shuffle')} separated "
        f"{'or stayed undecided ' * (None in control.separable)}"
        f"in {count(columns, NOUNS[result.asked.space])}."
    )
    if tried < LEAST_SHUFFLES:
        sentence += f" A p-value of 0.05 takes at least --controls {LEAST_SHUFFLES}."
    if control.counts:
        shuffles, needed = count(len(control.counts), "shuffle"), _count_range(control.counts)
        sentence += f" The first {shuffles} needed {needed} components."
    return sentence


def _count_range(found: list[FewestComponents]) -> str:
    counts = [fewest.count for fewest in found if fewest.count]
    if len(counts) < len(found):
        return f"more than {min(fewest.more_than for fewest in found)}"
    return " to ".join(map(str, sorted({min(counts), max(counts)})))


def _bounds(fewest: FewestComponents) -> str:
    if fewest.count is None:
        return f"more than {fewest.more_than}" if fewest.more_than else "undecided"
    return str(fewest.count) if fewest.proved else f"{fewest.more_than + 1} to {fewest.count}"


def _add_pairs(summary: Summary, result: "SeparabilityResult") -> None:
    answer, names = result.answer, result.data.classes
    pairs = [(names[a], names[b], verdict) for (a, b), verdict in answer.pairs.items()]
    if not pairs:
        summary.findings.append(f"Pairs of classes are tested only up to {MOST_CLASSES} classes.")
    if len(pairs) < 2:
        return
    where = columns_phrase(result.asked.space, answer.pairs_verdict.features.shape[1])
    apart = [name for name, verdict in result.one_vs_rest.items() if verdict]
    inseparable = [f"'{a}' from '{b}'" for a, b, verdict in pairs if verdict is False]
    undecided = [*answer.pairs.values(), *answer.rest].count(None)
    summary.findings.append(
        f"In {where}, {sum(bool(pair[2]) for pair in pairs):,} of the {len(pairs):,} pairs of "
        "classes are separable"
        + (f" (not {listing(inseparable, 3)})" if inseparable else "")
        + f". Of the classes, {len(apart) or 'none'} can be separated from all the rest at once"
        + (f" ({listing(apart)})" if 0 < len(apart) < len(names) else "")
        + (f"; {count(undecided, 'case')} stayed undecided." if undecided else ".")
    )
    pairs += [(name, "all the rest", verdict) for name, verdict in result.one_vs_rest.items()]
    rows = [(a, b, VERDICTS[verdict][0]) for a, b, verdict in pairs]
    table = pd.DataFrame(rows, columns=["Class", "Against", "Verdict"])
    summary.tables["pairs"] = Table(table, f"Two-class verdicts in {where}.")
    summary.plots["pairs"] = pairs_plot(answer.pairs, answer.rest, names, where)


def _add_counts(summary: Summary, result: "SeparabilityResult", best: GammaResult) -> None:
    by_gamma = result.answer.by_gamma
    estimates = [each.perceptron for each in by_gamma if each.perceptron]
    if best.fewest.count:
        summary.findings += [
            f"A perceptron needs {min(estimates)} components to get every training row right."
            if estimates
            else "A perceptron made errors with every number of components that it was given.",
            "Separability describes these rows; it does not measure accuracy on new ones.",
        ]
    table = pd.DataFrame(
        [(each.gamma, _bounds(each.fewest), str(each.perceptron or "none")) for each in by_gamma],
        columns=["Gamma", "Fewest components", "Perceptron's first error-free count"],
    )
    summary.tables["components"] = Table(
        table.dropna(axis=1), "The fewest components that separate, beside a perceptron's estimate."
    )
    if best.gamma is not None:
        summary.params["gammas"] = [each.gamma for each in by_gamma]
        summary.plots["components"] = components_plot(by_gamma, best.gamma, result.answer.controls)
