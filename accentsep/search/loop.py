"""Keep the workers busy, and hand back their trials in the order they were proposed."""

import time
from collections import deque
from collections.abc import Callable, Iterator

from accentsep.errors import InputError
from accentsep.search.proposer import Proposer
from accentsep.search.trials import Files, Outcome, Params, Trial

Wait = Callable[[float | None], tuple[Outcome, Files]]
"""Waits so many seconds for a trial's outcome, or raises TimeoutError."""
Submit = Callable[[Params, list[float] | None], Wait]
"""Starts a trial, given its parameters and its bars for pruning."""

GIVE_UP_AFTER = 10


def explore(
    proposer: Proposer, submit: Submit, budget: int, timeout: float | None = None
) -> Iterator[tuple[Trial, Files]]:
    """Yield each new trial with its files, until `budget` are finished or time is up.

    The first trial is always awaited, so that a short timeout still makes progress.
    """
    deadline = None if timeout is None else time.monotonic() + timeout
    pending: deque[tuple[Params, Wait]] = deque()
    patience, failures = None, 0
    while True:
        while len(pending) < min(proposer.lag, budget - proposer.finished):
            if (params := proposer.propose()) is None:
                break
            pending.append((params, submit(params, proposer.bars())))
        if not pending:
            break
        params, wait = pending.popleft()
        try:
            outcome, files = wait(patience)
        except TimeoutError:
            break
        trial = Trial(len(proposer.history), params, **vars(outcome))
        yield trial, files
        proposer.tell(trial)
        failures = 0 if trial.error is None else failures + 1
        if failures == GIVE_UP_AFTER:
            raise InputError(f"{failures} trials in a row failed, the last with: {trial.error}")
        if deadline is not None and (patience := deadline - time.monotonic()) <= 0:
            break
    if not proposer.finished:
        raise InputError(f"every trial failed, the last with: {proposer.history[-1].error}")
