"""Settings of the commands that ask whether classes separate."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from accentsep.settings.base import Options, RunOptions, Words, WorkerOptions
from accentsep.settings.data import DataOptions
from accentsep.settings.spaces import SpaceChoice, SpaceOptions


class PerceptronOptions(Options):
    epochs: PositiveInt = 10
    """Passes over the rows."""
    no_bias: bool = False
    """Leave out the constant column, so that every boundary passes through the origin."""


class GammaOptions(SpaceChoice):
    gamma: Annotated[tuple[PositiveFloat, ...], Words] = ()
    """Widths of the RBF kernel to try (default: those of --gamma-rule median)."""
    gamma_rule: Literal["median", "variance"] | None = None
    """Five gammas around one over the median squared distance, or steps of 0.01 between limits
    set by the largest and smallest variance."""

    @model_validator(mode="after")
    def _one_source_of_gammas(self) -> Self:
        if self.gamma and self.gamma_rule:
            raise ValueError("--gamma takes the place of --gamma-rule: give only one of them.")
        return self


class PcaSettings(RunOptions, SpaceOptions, DataOptions):
    """Plot the leading components and the variance they hold."""

    space: Literal["pca", "kpca"] = "pca"
    """Principal components, or RBF kernel components, which --gamma implies."""


class PerceptronSettings(WorkerOptions, RunOptions, PerceptronOptions, SpaceOptions, DataOptions):
    """Train the multi-class perceptron repeatedly."""

    repeats: PositiveInt = 100
    """Runs, each with its own order of rows."""


class SweepSettings(WorkerOptions, RunOptions, PerceptronOptions, GammaOptions, DataOptions):
    """Count perceptron errors against components, for each gamma."""

    space: Literal["raw", "pca", "pca-full", "kpca"] = "kpca"  # type: ignore[assignment]
    """Whose leading columns to take. pca-full pads the principal components with arbitrary
    directions, up to one a row."""
    min_components: PositiveInt = 1
    """The smallest count."""
    n_components: PositiveInt | None = None
    """The largest count (default: all, or 500 on a table of over 1,200 rows)."""
    step: PositiveInt | None = None
    """Distance between counts (default: 1, or what keeps a large table to seconds)."""

    @model_validator(mode="after")
    def _counts_make_sense(self) -> Self:
        if self.n_components and self.min_components > self.n_components:
            raise ValueError("--min-components is above --n-components: lower it.")
        if self.space == "pca-full" and self.projection == "eigenvalue":
            raise ValueError("--space pca-full has columns of unit length: drop --projection.")
        return self


class SeparabilitySettings(WorkerOptions, RunOptions, GammaOptions, DataOptions):
    """Prove whether the classes are linearly separable, and with how few components."""

    n_components: PositiveInt | None = None
    """Give the verdict at this many components (default: at the fewest that separate)."""
    max_components: PositiveInt | None = None
    """Look for the fewest components up to this count (default: what takes seconds)."""
    controls: NonNegativeInt | None = None
    """Shuffles of the labels to compare with; 0 skips them (default: 5 over rows and 19 over
    groups)."""
    certificate: Path | None = None
    """Also write the verdict's certificate to this .npz file."""

    @model_validator(mode="after")
    def _nothing_is_ignored(self) -> Self:
        if self.max_components and self.space == "raw":
            raise ValueError(
                "--max-components has no effect on raw features: drop it, or choose --space pca "
                "or kpca."
            )
        if self.certificate and self.certificate.suffix != ".npz":
            raise ValueError("--certificate is a NumPy archive: give a name that ends in .npz.")
        return self
