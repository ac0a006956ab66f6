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
from optuna.trial import TrialState

from accentsep.search.space import SearchSpace
from accentsep.search.storage import directions_of, frozen
from accentsep.search.trials import Params, Trial, complete, pareto_front, ranked
from accentsep.settings.study import SearchOptions

optuna.logging.set_verbosity(optuna.logging.WARNING)

# TPE's cost grows with its history. Every REFRESH trials, a long history is thinned to its
# BEST trials and an even sample of the OTHERS.
REFRESH, BEST, OTHERS = 50, 40, 110


class Proposer:
    def __init__(
        self,
        space: SearchSpace,
        options: SearchOptions,
        objective: str,
        history: Iterable[Trial] = (),
        workers: int = 1,
    ) -> None:
        self.space, self.options, self.objective = space, options, objective
        self.lag = max(4, workers + 2)
        self.history = list(history)
        self.finished = sum(trial.error is None for trial in self.history)
        """Complete and pruned trials. Failed ones do not count toward a budget."""
        self._proposed = len(self.history)
        self._seen = Counter(_key(trial.params) for trial in self.history)
        self._retries = deque(trial.params for trial in self.history if self._retry(trial))
        # A short TPE search would otherwise settle on whichever choice was luckiest at first.
        self._openers = self._shuffled(space.centres())[:9] if options.sampler == "tpe" else []
        self._memory: optuna.Study | None = None
        self._thinned = self._remembered = 0

    @cached_property
    def cells(self) -> list[Params] | None:
        """The grid, or all of a small discrete space, in an order that the seed fixes."""
        is_grid = self.options.sampler == "grid"
        cells = self.space.cells(self.options.grid_points if is_grid else None)
        return None if cells is None else self._shuffled(cells)

    def _shuffled(self, cells: list[Params]) -> list[Params]:
        return [cells[i] for i in np.random.default_rng(self.options.seed).permutation(len(cells))]

    @cached_property
    def _unseen_cells(self) -> Iterable[Params]:
        return (cell for cell in self.cells or () if _key(cell) not in self._seen)

    def propose(self) -> Params | None:
        """The next trial's parameters, new to the study, or None if the space is used up."""
        params = self._retries.popleft() if self._retries else self._draw()
        if params is not None:
            self._seen[_key(params)] += 1
            self._proposed += 1
        return params

    def bars(self) -> list[float] | None:
        """For the trial just proposed: recent trials' median score after each fold but the last.

        One fold says too little, so it has no bar; nor has any until a few trials are known.
        """
        if not self.options.prune:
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
        if self._proposed < len(self._openers):
            return self._openers[self._proposed]
        if self.options.sampler != "grid":
            seeds = np.random.SeedSequence([self.options.seed, self._proposed]).generate_state(5)
            for attempt, seed in enumerate(seeds.tolist()):
                guided = self.options.sampler == "tpe" and attempt == 0
                sampler = (
                    TPESampler(seed=seed, multivariate=True) if guided else RandomSampler(seed)
                )
                if _key(params := self._ask(sampler)) not in self._seen:
                    return params
        return next(iter(self._unseen_cells), None)

    def _ask(self, sampler: BaseSampler) -> Params:
        memory = self._recall(max(0, self._proposed - self.lag + 1))
        memory.sampler = sampler
        trial = memory.ask(self.space.searched)
        point = trial.params
        memory.tell(trial, state=TrialState.FAIL)  # only a draw: samplers ignore failed trials
        return self.space.params(point)

    def _recall(self, known: int) -> optuna.Study:
        """An in-memory study of what the sampler may know: the first `known` trials, thinned."""
        thinned = known // REFRESH * REFRESH if known >= BEST + OTHERS else 0
        if self._memory is None or thinned != self._thinned:
            directions = directions_of(self.objective)
            self._memory = optuna.create_study(directions=directions, sampler=RandomSampler())
            self._memory.add_trials(self._frozen(self._thin(self.history[:thinned])))
            self._thinned = self._remembered = thinned
        self._memory.add_trials(self._frozen(self.history[self._remembered : known]))
        self._remembered = known
        return self._memory

    def _thin(self, trials: list[Trial]) -> list[Trial]:
        order = ranked(trials, self.objective)
        rest = order[BEST:]
        spread = np.linspace(0, len(rest) - 1, min(OTHERS, len(rest))).astype(int)
        front = pareto_front(order) if self.objective == "pareto" else []
        kept = {
            trial.number: trial for trial in (*order[:BEST], *front, *(rest[i] for i in spread))
        }
        return [kept[number] for number in sorted(kept)]

    def _frozen(
        self, trials: list[Trial], objective: str | None = None
    ) -> list[optuna.trial.FrozenTrial]:
        return [
            frozen(
                trial,
                self.space.point(trial.params),
                self.space.searched,
                objective or self.objective,
            )
            for trial in trials
        ]

    def importances(self) -> dict[str, float]:
        """Each searched parameter's share in a random forest's account of the objective."""
        trials = self._thin(self.history)
        if len(trials) < 10 or len(self.space.searched) < 2:
            return {}
        study = optuna.create_study(sampler=RandomSampler())
        study.add_trials(self._frozen(trials, self.objective.replace("pareto", "error")))
        evaluator = optuna.importance.MeanDecreaseImpurityImportanceEvaluator(n_trees=24, seed=0)
        return optuna.importance.get_param_importances(study, evaluator=evaluator)


def _key(params: Params) -> tuple[Any, ...]:
    return tuple(sorted(params.items()))
