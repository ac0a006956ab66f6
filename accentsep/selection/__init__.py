"""Forward selection of features for the Gaussian classifier."""

from accentsep.selection.estimator import ForwardSelector

__all__ = ["ForwardSelector"]
