"""Keep the workers busy, and hand back their trials in the order they were proposed."""

import time
from collections import deque
from collections.abc import Callable, Iterator

from accentsep.errors import InputError
from accentsep.search.proposer import Proposer
from accentsep.search.trials import Outcome, Params, Trial

Wait = Callable[[float | None], Outcome]
"""Waits so many seconds for a trial's outcome, or raises TimeoutError."""
Submit = Callable[[Params], Wait]

GIVE_UP_AFTER = 10


def explore(
    proposer: Proposer, submit: Submit, budget: int, timeout: float | None = None
) -> Iterator[tuple[Trial, dict[str, bytes]]]:
    """Yield each new trial with its files, until `budget` are complete or time is up.

    The first trial is always awaited, so that a short timeout still makes progress.
    """
    deadline = None if timeout is None else time.monotonic() + timeout
    pending: deque[tuple[Params, Wait]] = deque()
    patience, failures = None, 0
    while True:
        while len(pending) < min(proposer.lag, budget - proposer.completed):
            if (params := proposer.propose()) is None:
                break
            pending.append((params, submit(params)))
        if not pending:
            break
        params, wait = pending.popleft()
        try:
            done = wait(patience)
        except TimeoutError:
            break
        number = len(proposer.history)
        trial = Trial(number, params, done.metrics, done.seconds, done.error, done.worker_died)
        yield trial, done.files
        proposer.tell(trial)
        failures = 0 if trial.error is None else failures + 1
        if failures == GIVE_UP_AFTER:
            raise InputError(f"{failures} trials in a row failed, the last with: {trial.error}")
        if deadline is not None and (patience := deadline - time.monotonic()) <= 0:
            break
    if not proposer.completed:
        raise InputError(f"every trial failed, the last with: {proposer.history[-1].error}")
