"""`search`: the workers start first, and load their libraries while this process loads its own."""

from accentsep.data import load
from accentsep.settings.study import SearchSettings
from accentsep.workflows.result import Result


def run(settings: SearchSettings) -> Result:
    data = load(**vars(settings))
    from accentsep.tracking.store import Store
    from accentsep.workflows.study import Plan, conduct

    return conduct(Plan(settings, data), Store(settings.experiment))
