"""What a blend's kernels leave out of a large table."""

from collections.abc import Iterable

from accentsep.models.families import Size
from accentsep.models.families.gaussian import FINAL_ROWS, GAUSSIAN
from accentsep.models.parameters import Params
from accentsep.report.wording import approximation


def final_approximations(members: Iterable[Params], tuning_rows: int, rows: int) -> list[str]:
    """Of models that were tuned on so many rows, and then fitted to `rows`."""
    size = Size(tuning_rows, 0, rows)
    spaces = [GAUSSIAN.build(each, size)[-2] for each in members if each.get("space") == "kpca"]
    sentences = approximation("kpca", rows) if any(each.landmarks for each in spaces) else []
    if rows > FINAL_ROWS and not all(each.landmarks for each in spaces):
        sentences.append(f"The final kernels hold a sample of about {FINAL_ROWS:,} rows.")
    return sentences
