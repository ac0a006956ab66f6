"""The report of an analysis: each stage's answer first, then the stages in full."""

import shlex
import shutil
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from accentsep.data.confounds import OPENING
from accentsep.errors import as_flags
from accentsep.options import listed
from accentsep.report import page
from accentsep.report.summary import Summary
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
_TOPICS = {
    "raw": "Raw features",
    "pca": "PCA",
    "kpca": "Kernel PCA",
    "search": "Best model",
    "evaluate": _TITLES["evaluate"],
}


class Topic(NamedTuple):
    name: str
    anchor: str
    sentences: list[str]


def summarise(result: "AnalyzeResult") -> Summary:
    data, sections = result.data, result.sections
    too_large = f"Kernel PCA was not tested: exact verdicts take at most {EXACT_ROWS:,} rows."
    topics = [
        Topic(name, stage, sections[stage].findings[: sections[stage].leading])
        if stage in sections
        else Topic(name, "search", [too_large])
        for stage, name in _TOPICS.items()
    ]
    confounds = [note for note in data.notes if note.startswith(OPENING)]
    if about := [*filter(None, [result.scope]), *confounds]:
        topics.insert(0, Topic("Features", "describe", about))
    html = page.render(
        title=f"Can the classes of {data.name} be told apart?",
        subtitle=sections["describe"].findings[0],
        notice=data.notice,
        topics=topics,
        sections=sections,
        links=result.links,
        command=result.command,
        fingerprint=data.fingerprint,
        versions=result.versions,
    )
    accuracy = {split: models["accentsep"]["accuracy"] for split, models in result.scores.items()}
    return Summary(
        "Analysis",
        [sentence for topic in topics for sentence in topic.sentences],
        metrics={f"{split}/accuracy": value for split, value in accuracy.items()},
        files={REPORT: html.encode()},
    )


def stage_title(stage: str, scale: object) -> str:
    return _TITLES[stage] + (", after standardising" if scale == "standard" else "")


def is_report(path: Path) -> bool:
    with path.open("rb") as file:
        is_html = file.read(15) == b"<!doctype html>"
        return is_html and b"<pre>accentsep analyze " in file.read()


def next_steps(result: "AnalyzeResult") -> list[str]:
    program = ["accentsep"] if shutil.which("accentsep") else [sys.executable, "-m", "accentsep"]
    return [f"Report: {result.report}", f"To browse the runs in MLflow: {_join([*program, 'ui'])}"]


def command_line(data: object, options: Mapping[str, Any]) -> str:
    """The command that makes this report again. It names the table's file, but not its folder."""
    source = Path(data).name if isinstance(data, str | Path) else "TABLE.csv"
    words = ["accentsep", "analyze", "--data", source]
    for name, value in options.items():
        if listed(value) and name != "experiment":
            words += [as_flags(f"`{name}`"), *map(str, listed(value))]
    return _join(words)


def _join(words: list[str]) -> str:
    return subprocess.list2cmdline(words) if sys.platform == "win32" else shlex.join(words)
