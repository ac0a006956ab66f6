"""The time that a report spends drawing."""

import io

import accentsep
from accentsep.report.page import Section
from experiments.benchmarks.harness import Row, scratch_folder, table, timed


def drawing():
    """Each side builds the same figures of the vowel table, and saves them as SVG and PDF."""
    data = {"data": table("vowel-context.data"), "label": "14"}
    with scratch_folder():
        results = [
            accentsep.run_evaluate(**data, n_trials=2, split="groups", models="accentsep"),
            accentsep.run_separability(**data),
            accentsep.run_select(**data, verify=0),
            accentsep.run_pca(**data),
        ]

    def anew():
        for result in results:
            del result.summary
            yield result

    def with_savefig():
        plots = [plot for result in anew() for plot in result.plots.values() if plot.in_report]
        for plot in plots:
            for kind in ("svg", "pdf"):
                plot.figure.savefig(io.BytesIO(), format=kind)
        return len(plots)

    ours, _ = timed(lambda: [Section.of("", result) for result in anew()])
    peer, figures = timed(with_savefig)
    yield Row(f"{figures} figures as SVG and PDF", "matplotlib's savefig", ours, peer)


CASES = {"drawing": drawing}
