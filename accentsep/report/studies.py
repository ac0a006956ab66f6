"""The result of `studies` in words."""

from typing import TYPE_CHECKING

from accentsep.report.summary import Summary

if TYPE_CHECKING:
    from accentsep.commands.studies import StudiesResult


def summarise(result: "StudiesResult") -> Summary:
    lines = []
    for row, best in zip(result.studies, result.best_trials, strict=True):
        line = (
            f"{row['study']}: {row['finished_trials']} of {row['n_trials']} trials on {row['data']}"
        )
        if row["failed_trials"]:
            line += f", {row['failed_trials']} failed"
        if row["best_value"] is not None:
            line += f"; best {row['objective']} {row['best_value']:.3g} ({best})"
            line += f", run {row['best_run_id']}"
        lines.append(line)
    lines += [f"Not listed: {fault}." for fault in result.unreadable]
    notices = sorted({row["notice"] for row in result.studies if row["notice"]})
    return Summary("Studies", lines + notices or ["There are no studies here; search starts one."])
