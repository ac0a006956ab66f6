"""Exact linear separability: verdicts with certificates, and the fewest components."""

from accentsep.separability.certificates import Verdict
from accentsep.separability.components import Fewest, fewest_components
from accentsep.separability.verdicts import check_separability

__all__ = ["Fewest", "Verdict", "check_separability", "fewest_components"]
