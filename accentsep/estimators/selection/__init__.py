"""Forward selection of features for the Gaussian classifier."""

from accentsep.estimators.selection.estimator import ForwardSelector

__all__ = ["ForwardSelector"]
