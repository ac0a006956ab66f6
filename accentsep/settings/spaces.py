"""Options for the feature space."""

from typing import Any, Literal, Self

from pydantic import PositiveFloat, PositiveInt, model_validator

from accentsep.settings.base import Options

Space = Literal["raw", "pca", "kpca"]
Scale = Literal["none", "standard", "whiten"]
Projection = Literal["standard", "eigenvalue", "unit"]
_KERNEL_OPTIONS = ("gamma", "gamma_rule")


class SpaceChoice(Options):
    """What every command that works in a space takes, however many gammas it has."""

    space: Space = "raw"
    """The features as read, their principal components, or their RBF kernel components,
    which a gamma implies."""
    scale: Scale = "none"
    """How features are scaled before they enter the space."""
    n_components: PositiveInt | None = None
    """Components to keep."""
    projection: Projection = "standard"
    """Scale each component by the root of its eigenvalue, by the eigenvalue, or not at all."""

    @model_validator(mode="before")
    @classmethod
    def _gamma_implies_a_kernel(cls, given: Any) -> Any:
        if isinstance(given, dict) and any(_is_given(given.get(name)) for name in _KERNEL_OPTIONS):
            return {"space": "kpca", **given}
        return given

    @model_validator(mode="after")
    def _space_uses_its_options(self) -> Self:
        for name in _KERNEL_OPTIONS:
            if self.space != "kpca" and getattr(self, name, None):
                raise ValueError(
                    f"--{name.replace('_', '-')} has no effect in --space {self.space}: "
                    "drop it, or choose --space kpca."
                )
        if self.space == "raw" and (self.n_components or self.projection != "standard"):
            raise ValueError(
                f"--{'n-components' if self.n_components else 'projection'} has no effect on raw "
                "features: drop it, or choose --space pca or kpca."
            )
        return self


class SpaceOptions(SpaceChoice):
    gamma: PositiveFloat | None = None
    """Width of the RBF kernel (default: one over the median squared distance)."""


def _is_given(value: Any) -> bool:
    return value is not None and not (isinstance(value, list | tuple) and not value)
