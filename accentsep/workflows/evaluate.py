"""`evaluate`: the workers start first, and load their libraries while this process does."""

from accentsep.data import load
from accentsep.runtime.workers import ProcessPool
from accentsep.settings.study import EvaluateSettings
from accentsep.workflows.result import Result
from accentsep.workflows.tracked import tracked


def run(settings: EvaluateSettings) -> Result:
    data = load(**vars(settings))
    if (workers := ProcessPool.repaying(settings.workers, settings.work(len(data.y)))) != 1:
        ProcessPool.warm_up(workers, "accentsep.search.nested")
    from accentsep.workflows.evaluation import compute

    return tracked(settings, compute, data)
