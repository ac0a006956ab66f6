"""The result of `predict` in words and a table."""

from typing import TYPE_CHECKING

import pandas as pd

from accentsep.report.summary import Summary, Table
from accentsep.runtime.console import count, listing

if TYPE_CHECKING:
    from accentsep.commands.predict import PredictResult

SHOWN_ROWS = 15
SHOWN_SPANS = 60


def summarise(result: "PredictResult") -> Summary:
    frame = result.frame
    noun = "group" if result.groups else "window" if result.timeline else "row"
    findings = [f"Labelled {count(len(frame), noun)}."]
    if result.accuracy is not None:
        findings.append(
            f"Against the labels given, accuracy is {result.accuracy:.1%} (balanced "
            f"{result.balanced_accuracy:.1%}, log loss {result.log_loss:.3f}). Rows or speakers "
            "that trained the model flatter this."
        )
    if unknown := listing(result.unknown_labels or ()):
        findings.append(
            f"The model does not know these labels, so they count as errors: {unknown}."
        )
    if result.output:
        findings.append(f"Wrote the labels and class probabilities to {result.output}.")
    else:
        shown = pd.DataFrame(result.timeline) if result.timeline else frame
        most = SHOWN_SPANS if result.timeline else SHOWN_ROWS
        findings.append(shown.head(most).to_string(index=False, float_format="%.3f"))
        if len(shown) > most:
            findings.append(f"These are the first {most}; --output FILE.csv writes all.")
    tables = {"predictions": Table(frame, "Labels and class probabilities.")}
    return Summary("Predictions", findings, tables=tables)
