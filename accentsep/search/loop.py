"""Keep the workers busy, and hand back their trials in the order they were proposed."""

import time
from collections import deque
from collections.abc import Callable, Iterator

from accentsep.errors import InputError
from accentsep.models.parameters import Params
from accentsep.search.objectives import Thresholds
from accentsep.search.sampler import Sampler
from accentsep.search.trials import Files, Outcome, Trial

Wait = Callable[[float | None], tuple[Outcome, Files]]
"""Waits so many seconds for a trial's outcome, or raises TimeoutError."""
Submit = Callable[[Params, Thresholds], Wait]
"""Starts a trial, given its parameters and its pruning thresholds."""

GIVE_UP_AFTER = 10


def run_trials(
    sampler: Sampler, submit: Submit, budget: int, timeout: float | None = None
) -> Iterator[tuple[Trial, Files]]:
    """Yield each new trial with its files, until `budget` are finished or time is up.

    The first trial is always awaited, so that a short timeout still makes progress.
    """
    deadline = None if timeout is None else time.monotonic() + timeout
    pending: deque[tuple[Params, Wait]] = deque()
    seconds_left, failures = None, 0
    while True:
        while len(pending) < min(sampler.lag, budget - sampler.finished):
            if (params := sampler.propose()) is None:
                break
            pending.append((params, submit(params, sampler.pruning_thresholds())))
        if not pending:
            break
        params, wait = pending.popleft()
        try:
            outcome, files = wait(seconds_left)
        except TimeoutError:
            break
        trial = Trial(len(sampler.history), params, **vars(outcome))
        yield trial, files
        sampler.tell(trial)
        failures = 0 if trial.error is None else failures + 1
        if failures == GIVE_UP_AFTER:
            raise InputError(f"{failures} trials in a row failed, the last with: {trial.error}")
        if deadline is not None and (seconds_left := deadline - time.monotonic()) <= 0:
            break
    if not sampler.finished:
        raise InputError(f"every trial failed, the last with: {sampler.history[-1].error}")
