"""Exact linear separability: verdicts with certificates, and the fewest components."""

from accentsep.separability.certificates import Verdict
from accentsep.separability.components import (
    FewestComponents,
    affordable_components,
    fewest_components,
)
from accentsep.separability.files import certificate_files, check_certificate
from accentsep.separability.projections import SpaceSpec, require_exact_kernel
from accentsep.separability.verdicts import check_separability

__all__ = [
    "FewestComponents",
    "SpaceSpec",
    "Verdict",
    "affordable_components",
    "certificate_files",
    "check_certificate",
    "check_separability",
    "fewest_components",
    "require_exact_kernel",
]
