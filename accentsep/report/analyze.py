"""The report of an analysis: the answer, what to do next, and then the stages in full."""

import shutil
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from accentsep.data import Dataset
from accentsep.options import listed
from accentsep.report import page
from accentsep.report.class_map import class_map
from accentsep.report.glossary import explainer
from accentsep.report.page import Section
from accentsep.report.paper import paper_files
from accentsep.report.summary import Summary
from accentsep.runtime.console import count
from accentsep.runtime.shell import as_words, join
from accentsep.spaces import EXACT_ROWS

if TYPE_CHECKING:
    from accentsep.commands.analyze import AnalyzeResult

REPORT = "report.html"
_TITLES = {
    "describe": "The data",
    "scatter": "Principal components",
    "perceptron": "The perceptron",
    "raw": "Separability in the features",
    "pca": "Separability in principal components",
    "kpca": "Separability in kernel components",
    "sweep": "The perceptron in kernel components",
    "ranking": "Feature ranking",
    "training": "Generative against trained Gaussians",
    "search": "The search for a model",
    "evaluate": "Accuracy to expect",
}
_LEADING_STAGES = ("raw", "pca", "kpca", "search", "evaluate")
_NO_KERNEL = f"Kernel PCA was not tested: exact verdicts take at most {EXACT_ROWS:,} rows."


class Part(NamedTuple):
    title: str
    opening: str
    stages: tuple[str, ...]


_CONTENTS = (
    Part(
        "Results",
        "How well the classes are told apart on held-out rows, and by what.",
        ("evaluate", "classes", "ranking", "describe"),
    ),
    Part(
        "Proofs",
        "These ask a stricter question than the answer above. Classes are linearly separable if "
        "flat boundaries can put every single row in its own class. One stray row makes that "
        "false, even of classes that are easy to tell apart, and it says nothing about new rows.",
        ("raw", "pca", "kpca"),
    ),
    Part(
        "Method",
        "How the model was chosen, and how simpler methods fare on the same rows.",
        ("search", "training", "scatter", "perceptron", "sweep"),
    ),
)


def summarise(result: "AnalyzeResult") -> Summary:
    """The run's copy of the page has no links, since none work in MLflow's viewer."""
    accuracy = {split: models["accentsep"]["accuracy"] for split, models in result.scores.items()}
    files = {f"files/{name}": content for name, content in paper_files(result.sections).items()}
    return Summary(
        "Analysis",
        [*result.answer],
        metrics={f"{split}/accuracy": value for split, value in accuracy.items()},
        files={REPORT: html(result, linked=False).encode(), **files},
    )


def other_sections(
    plotted: Dataset, scope: str, stages: Mapping[str, Section]
) -> dict[str, Section]:
    """The sections that are no stage's."""
    (view, plot), about = class_map(plotted), [scope] if scope else []
    section = Section("A map of the classes", [view, *about], plots=[page.drawn("map", plot)])
    found = {"classes": section}
    return found if "kpca" in stages else found | {"kpca": Section(_TITLES["kpca"], [_NO_KERNEL])}


def stage_findings(result: "AnalyzeResult") -> list[str]:
    """What qualifies the features, and then the main sentences of the proofs and the scores."""
    sections = [result.sections[stage] for stage in _LEADING_STAGES if stage in result.sections]
    leading = [sentence for each in sections for sentence in each.findings[: each.leading]]
    return [*result.sections["classes"].findings[1:], *result.evidence.confounds, *leading]


def opening_figure(result: "AnalyzeResult") -> dict[str, Any]:
    """The held-out confusions, or else the map."""
    wanted = f"confusion_{result.data.splits[-1]}"
    found = (plot for plot in result.sections["evaluate"].plots if plot.get("name") == wanted)
    return next(found, result.sections["classes"].plots[0])


def html(result: "AnalyzeResult", linked: bool = True) -> str:
    data = result.data
    sizes = [count(len(data.y), data.row_noun[:-1]), count(len(data.features), "feature")]
    if data.groups is not None:
        sizes.append(f"{data.groups.max() + 1:,} {data.group_noun}")
        sizes[-1] += f" from '{data.group}'" if data.group and data.group_noun == "groups" else ""
    labels = {
        id(each): f"{stage}-{each['name']}"
        for stage, section in result.sections.items()
        for each in (*section.plots, *section.tables)
        if "name" in each
    }
    return page.render(
        "report.html",
        title=f"Can the classes of {data.name} be told apart?",
        subtitle=f"{', '.join(sizes)}; classes from '{data.label}'",
        notice=data.notice,
        answer=result.answer,
        opening=opening_figure(result),
        next_steps=result.next_steps,
        contents=_CONTENTS,
        sections=result.sections,
        explain=explainer(),
        label=lambda each: labels.get(id(each), ""),
        linked=linked,
        links=result.links,
        folder=Path(result.files).name if linked else "files, among this run's artifacts,",
        command=result.command,
        fingerprint=data.fingerprint,
        versions=result.versions,
    )


def notebook_html(result: "AnalyzeResult") -> str:
    return page.render(
        "notebook.html", findings=result.findings, plots=[opening_figure(result)], tables=[]
    )


def stage_title(stage: str, scale: object) -> str:
    return _TITLES[stage] + (", after standardising" if scale == "standard" else "")


def is_report(path: Path) -> bool:
    with path.open("rb") as file:
        is_html = file.read(15) == b"<!doctype html>"
        return is_html and b"<pre>accentsep analyze " in file.read()


def places(result: "AnalyzeResult") -> list[str]:
    program = ["accentsep"] if shutil.which("accentsep") else [sys.executable, "-m", "accentsep"]
    study = as_words({"study": result.study})
    return [
        f"Report: {result.report}",
        f"Its figures and tables: {result.files}",
        f"To compare the trials in MLflow: {join([*program, 'ui', *study])}",
    ]


def command_line(data: object, options: Mapping[str, Any]) -> str:
    """The command that makes this report again. It names the table's file, but not its folder."""
    source = Path(data).name if isinstance(data, str | Path) else "TABLE.csv"
    kept = {key: value for key, value in options.items() if key != "experiment" and listed(value)}
    return join(["accentsep", "analyze", *as_words({"data": source, **kept})])
