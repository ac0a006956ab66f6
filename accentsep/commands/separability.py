"""Exact verdicts on linear separability, and the fewest components that separate."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from pydantic import NonNegativeInt, PositiveInt

from accentsep.api import tracked
from accentsep.choices import Space
from accentsep.errors import InputError
from accentsep.options import (
    FilePath,
    GammaRule,
    Gammas,
    ProjectionOption,
    ScaleOption,
    Seed,
    Source,
    TrackedOptions,
    Workers,
    listed,
    resolve_space,
)
from accentsep.result import TrackedResult, detail, optional
from accentsep.runtime.files import Output

if TYPE_CHECKING:
    from accentsep.data import Dataset
    from accentsep.separability import SpaceSpec
    from accentsep.separability.analysis import Answer


@dataclass(kw_only=True, repr=False, eq=False)
class SeparabilityResult(TrackedResult):
    separable: bool | None
    min_components: int | None
    gamma: float | None
    columns: int
    margin: float | None
    blocking_lines: list[int]
    identical_lines: list[list[int]]
    by_gamma: list[dict[str, Any]]
    controls: dict[str, dict[str, Any]]
    """By what was shuffled: "rows" or "groups"."""
    pairs: list[dict[str, Any]]
    one_vs_rest: dict[str, bool | None]
    certificate: str | None = optional()
    data: "Dataset" = detail()
    asked: "SpaceSpec" = detail()
    answer: "Answer" = detail()


@tracked
def run_separability(
    *,
    data: Source = "demo",
    space: Space | None = None,
    scale: ScaleOption = "none",
    gamma: Gammas = (),
    gamma_rule: GammaRule = None,
    n_components: PositiveInt | None = None,
    max_components: PositiveInt | None = None,
    projection: ProjectionOption = "standard",
    controls: NonNegativeInt | None = None,
    certificate: FilePath | None = None,
    seed: Seed = 0,
    workers: Workers = None,
    **options: Unpack[TrackedOptions],
) -> SeparabilityResult:
    """Prove whether the classes are linearly separable, and with how few components.

    Args:
        space: The features as read (default), their principal components, or their RBF kernel
            components, which a gamma implies.
        n_components: Give the verdict at this many components (default: the fewest that separate).
        max_components: Look for the fewest up to this count (default: what takes seconds).
        controls: Shuffles of the labels for the p-value; 0 skips them (default: 99, or 19 on a
            table of over 1,000 rows).
        certificate: Also write the whole certificate, rows included, to this .npz file.
    """
    from accentsep.data import load
    from accentsep.separability import SpaceSpec, require_exact_kernel
    from accentsep.separability.analysis import find_answer
    from accentsep.separability.files import is_certificate, whole_certificate
    from accentsep.separability.projections import choose_gammas

    chosen = resolve_space(
        space,
        "raw",
        gamma=gamma,
        gamma_rule=gamma_rule,
        projection=projection,
        n_components=n_components,
        max_components=max_components,
    )
    if certificate and Path(certificate).suffix != ".npz":
        raise InputError("`certificate` is a NumPy archive; give a name that ends in .npz")
    output = Output(certificate, "a certificate", is_certificate) if certificate else None
    table = load(data, **options)
    if chosen == "kpca":
        require_exact_kernel(len(table.y))
    asked = SpaceSpec(chosen, scale, None, n_components, projection)  # type: ignore[arg-type]
    gammas = choose_gammas(table.X, chosen, scale, listed(gamma), gamma_rule)
    answer = find_answer(table, asked, gammas, max_components, controls, seed, workers)
    verdict, best, names = answer.verdict, answer.best, table.classes
    if output and verdict.separable is not None:
        output.write(whole_certificate(verdict))
    return SeparabilityResult(
        separable=verdict.separable,
        min_components=best.fewest.proved_count if best else None,
        gamma=best.gamma if best else None,
        columns=verdict.features.shape[1],
        margin=verdict.margin,
        blocking_lines=table.lines[verdict.blocking_rows].tolist(),
        identical_lines=[table.lines[list(rows)].tolist() for rows in verdict.identical_rows],
        by_gamma=[each.to_json() for each in answer.by_gamma],
        controls={"rows" if c.unit == "rows" else "groups": c.to_json() for c in answer.controls},
        pairs=[
            {"classes": [names[a], names[b]], "separable": separable}
            for (a, b), separable in answer.pairs.items()
        ],
        one_vs_rest=dict(zip(names, answer.rest, strict=False)),
        certificate=str(certificate) if output and verdict.separable is not None else None,
        data=table,
        asked=asked,
        answer=answer,
    )
