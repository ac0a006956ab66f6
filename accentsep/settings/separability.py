"""Settings of the commands that ask whether classes separate."""

from accentsep.settings.base import RunOptions, WorkerOptions
from accentsep.settings.data import DataOptions
from accentsep.settings.spaces import SpaceOptions


class PcaSettings(RunOptions, SpaceOptions, DataOptions):
    """Plot the leading components and the variance they hold."""


class PerceptronSettings(RunOptions, SpaceOptions, DataOptions):
    """Train the multi-class perceptron repeatedly."""


class SweepSettings(WorkerOptions, RunOptions, DataOptions):
    """Count perceptron errors against components, for each gamma."""


class SeparabilitySettings(WorkerOptions, RunOptions, DataOptions):
    """Prove whether the classes are linearly separable, and with how few components."""
