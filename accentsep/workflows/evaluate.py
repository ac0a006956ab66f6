"""`evaluate`: the workers start first, and load their libraries while this process does."""

from accentsep.data import load
from accentsep.settings.study import EvaluateSettings
from accentsep.workflows.result import Result
from accentsep.workflows.tracked import tracked


def run(settings: EvaluateSettings) -> Result:
    data = load(**vars(settings))
    from accentsep.workflows.evaluation import compute

    return tracked(settings, compute, data)
