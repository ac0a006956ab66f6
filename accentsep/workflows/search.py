"""`search`: the workers start first, and load their libraries while this process loads its own."""

from accentsep.data import load
from accentsep.runtime.workers import ProcessPool
from accentsep.settings.study import SearchSettings
from accentsep.workflows.result import Result


def run(settings: SearchSettings) -> Result:
    data = load(**vars(settings))
    if not settings.scheduler:
        workers = ProcessPool.repaying(settings.workers, settings.work(len(data.y)))
        ProcessPool.warm_up(workers, "accentsep.workflows.trial")
    from accentsep.tracking.store import Store
    from accentsep.workflows.study import Plan, conduct

    return conduct(Plan(settings, data), Store(settings.experiment))
