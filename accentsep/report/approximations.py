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
    landmarks = [getattr(each, "landmarks", None) for each in spaces]
    sentences = approximation("kpca", rows) if any(landmarks) else []
    if rows > FINAL_ROWS and not all(landmarks):
        sentences.append(f"The final kernels hold a sample of about {FINAL_ROWS:,} rows.")
    return sentences
