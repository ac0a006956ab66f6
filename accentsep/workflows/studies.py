"""`studies`: list the stored studies."""

from accentsep.search.storage import read_studies
from accentsep.search.trials import OBJECTIVES, describe
from accentsep.settings.study import StudiesSettings
from accentsep.tracking.location import locate
from accentsep.workflows.result import Result
from accentsep.workflows.study_summary import standing


def run(settings: StudiesSettings) -> Result:
    studies = read_studies(locate().home, settings.storage)
    rows = [
        standing(study) | {key: study.record.get(key) for key in ("data", "notice", "run_id")}
        for study in studies
    ]
    lines = [_line(row) for row in rows] or ["There are no studies here; `search` starts one."]
    notices = sorted({row["notice"] for row in rows if row["notice"]})
    return Result("Studies", lines + notices, {"studies": rows})


def _line(row: dict) -> str:
    line = f"{row['study']}: {row['finished_trials']} of {row['n_trials']} trials on {row['data']}"
    if row["failed_trials"]:
        line += f", {row['failed_trials']} failed"
    if row["best_value"] is None:
        return line
    best = f"{OBJECTIVES[row['objective']][0]} {row['best_value']:.3g}"
    return f"{line}; best {best} ({describe(row['best_params'])}), run {row['best_run_id']}"
