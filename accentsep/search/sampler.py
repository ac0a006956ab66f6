"""Choose each trial from the seed and the earlier trials alone.

Trial n is drawn by a sampler seeded from (seed, n) that knows the results of trials 0 to n - lag.
Nothing depends on timing or on a sampler's state, so a resumed study takes the same course as an
uninterrupted one, and `lag` trials can be under way at once.
"""

from collections import Counter, deque
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
import optuna
from optuna.samplers import BaseSampler, RandomSampler, TPESampler
from optuna.trial import FrozenTrial, TrialState

from accentsep.models.parameters import Params
from accentsep.search.definition import Definition
from accentsep.search.importance import importances
from accentsep.search.storage import create_study, to_optuna
from accentsep.search.trials import Trial, complete

# TPE's cost grows with its history. Every REFRESH trials, a long history is thinned to its
# BEST trials and an even sample of the OTHERS.
REFRESH, BEST, OTHERS = 50, 40, 110


class Sampler:
    def __init__(
        self, definition: Definition, history: Iterable[Trial] = (), workers: int = 1
    ) -> None:
        self.space, self.objective = definition.space, definition.objective
        self.settings = settings = definition.settings
        self.lag = max(4, workers + 2)
        self.history = list(history)
        self.finished = sum(trial.error is None for trial in self.history)
        """Complete and pruned trials. Failed ones do not count toward a budget."""
        self._proposed = len(self.history)
        self._seen = Counter(_key(trial.params) for trial in self.history)
        self._retries = deque(trial.params for trial in self.history if self._retry(trial))
        # Failing first trials, try each set of choices, or a short search settles on a lucky one.
        centres = self._shuffled(self.space.centres())[:9] if settings["sampler"] == "tpe" else []
        self._first = definition.first_trials or centres
        self._memory: optuna.Study | None = None
        self._thinned = self._remembered = 0

    @cached_property
    def cells(self) -> list[Params] | None:
        """The grid, or all of a small discrete space, in an order that the seed fixes."""
        cells = self.space.cells(self.settings["grid_points"])
        return None if cells is None else self._shuffled(cells)

    def _shuffled(self, cells: list[Params]) -> list[Params]:
        return [
            cells[i] for i in np.random.default_rng(self.settings["seed"]).permutation(len(cells))
        ]

    @cached_property
    def _untried_cells(self) -> Iterable[Params]:
        return (cell for cell in self.cells or () if _key(cell) not in self._seen)

    def propose(self) -> Params | None:
        """The next trial's parameters, new to the study, or None if the space is used up."""
        params = self._retries.popleft() if self._retries else self._draw()
        if params is not None:
            self._seen[_key(params)] += 1
            self._proposed += 1
        return params

    def pruning_thresholds(self) -> list[float] | None:
        """For the trial just proposed: recent trials' median score after each fold but the last.

        Nothing is pruned after only one fold, or before five trials are complete.
        """
        if not self.settings["prune"]:
            return None
        known = max(0, self._proposed - self.lag)
        recent = [trial.by_fold for trial in complete(self.history[max(0, known - 100) : known])]
        return [np.inf, *np.median(recent, axis=0)[1:-1]] if len(recent) >= 5 else []

    def tell(self, trial: Trial) -> None:
        self.history.append(trial)
        self.finished += trial.error is None
        if self._retry(trial):
            self._retries.append(trial.params)

    def _retry(self, trial: Trial) -> bool:
        """A worker's death may not be the parameters' fault, so they get one more try."""
        return trial.worker_died and self._seen[_key(trial.params)] == 1

    def _draw(self) -> Params | None:
        if self._proposed < len(self._first):
            return self._first[self._proposed]
        if self.settings["sampler"] != "grid":
            seeds = np.random.SeedSequence([self.settings["seed"], self._proposed]).generate_state(
                5
            )
            for attempt, seed in enumerate(seeds.tolist()):
                sampler: BaseSampler = RandomSampler(seed)
                if self.settings["sampler"] == "tpe" and attempt == 0:
                    sampler = TPESampler(seed=seed, multivariate=True)
                if _key(params := self._ask(sampler)) not in self._seen:
                    return params
        return next(iter(self._untried_cells), None)

    def _ask(self, sampler: BaseSampler) -> Params:
        memory = self._known_study(max(0, self._proposed - self.lag + 1))
        memory.sampler = sampler
        trial = memory.ask()
        params = self.space.suggest(trial)
        memory.tell(trial, state=TrialState.FAIL)  # only a draw: samplers ignore failed trials
        return params

    def _known_study(self, known: int) -> optuna.Study:
        """An in-memory study of what the sampler may know: the first `known` trials, thinned."""
        thinned = known // REFRESH * REFRESH if known >= BEST + OTHERS else 0
        if self._memory is None or thinned != self._thinned:
            self._memory = create_study(self.objective.metrics, sampler=RandomSampler())
            self._memory.add_trials(self._frozen(self._thin(self.history[:thinned])))
            self._thinned = self._remembered = thinned
        self._memory.add_trials(self._frozen(self.history[self._remembered : known]))
        self._remembered = known
        return self._memory

    def _thin(self, trials: list[Trial]) -> list[Trial]:
        order = self.objective.ranked(trials)
        rest = order[BEST:]
        spread = np.linspace(0, len(rest) - 1, min(OTHERS, len(rest))).astype(int)
        front = self.objective.front(order)
        kept = {
            trial.number: trial for trial in (*order[:BEST], *front, *(rest[i] for i in spread))
        }
        return [kept[number] for number in sorted(kept)]

    def _frozen(self, trials: list[Trial]) -> list[FrozenTrial]:
        return [
            to_optuna(trial, self.space, self.objective.metrics, as_point=True) for trial in trials
        ]

    def importances(self) -> dict[str, float]:
        return importances(self.space, complete(self.history), self.objective.metrics[0])


def _key(params: Params) -> tuple[Any, ...]:
    return tuple(sorted(params.items()))
