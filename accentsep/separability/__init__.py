"""Exact linear separability: verdicts with certificates, and the fewest components."""

from accentsep.separability.certificates import Verdict
from accentsep.separability.components import Fewest, fewest_components
from accentsep.separability.projections import affordable_components, components_of
from accentsep.separability.verdicts import check_separability

__all__ = [
    "Fewest",
    "Verdict",
    "affordable_components",
    "check_separability",
    "components_of",
    "fewest_components",
]
