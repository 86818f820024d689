"""Optuna's proposals for one learner."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.trial import TrialState

from heldout.selection.results import Params
from heldout.selection.searching.history import Tried
from heldout.selection.space import Choice, Range, Space

_GUIDED_ASKS, _RANDOM_ASKS = 3, 60
_RANDOM_TRIALS = 3


class Tuner:
    """A proposal depends only on the seed and on the trials told, never on earlier proposals."""

    def __init__(self, space: Space) -> None:
        self._space = space
        self._distributions = {name: _distribution(one) for name, one in space.items()}
        self._told: dict[Tried, optuna.trial.FrozenTrial] = {}

    def proposals(self, known: Sequence[Tried], seed: int) -> Iterator[Params]:
        """The best guess first; the rest are for when that has been tried already."""
        guided = optuna.samplers.TPESampler(
            seed=seed, n_startup_trials=_RANDOM_TRIALS, multivariate=True, constant_liar=False
        )
        with _unlogged():
            study = optuna.create_study(sampler=guided, study_name="search")
        study.add_trials([self._frozen(tried) for tried in known if self._is_inside(tried)])
        for ask in range(_GUIDED_ASKS + _RANDOM_ASKS):
            if ask == _GUIDED_ASKS:
                study.sampler = optuna.samplers.RandomSampler(seed)
            params = study.ask(self._distributions).params
            yield {name: self._rounded(name, value) for name, value in params.items()}

    def _rounded(self, name: str, value: Any) -> Any:
        span = self._space[name]
        if isinstance(span, Choice) or span.whole:
            return value
        is_coarse = not span.step and (span.log or span.high - span.low > 0.1 * abs(value))
        digits = 3 if is_coarse else 12
        return float(min(max(float(f"{value:.{digits}g}"), span.low), span.high))

    def _is_inside(self, tried: Tried) -> bool:
        params = tried.trial.candidate.params
        return self._space.keys() <= params.keys() and all(
            params[name] in span if isinstance(span, Choice) else params[name] is not None
            for name, span in self._space.items()
        )

    def _frozen(self, tried: Tried) -> optuna.trial.FrozenTrial:
        if tried not in self._told:
            given = tried.trial.candidate.params
            params = {name: _nearest(span, given[name]) for name, span in self._space.items()}
            finished = tried.values is not None
            # TPE ranks a pruned trial below every finished one.
            self._told[tried] = optuna.trial.create_trial(
                state=TrialState.COMPLETE if finished else TrialState.PRUNED,
                value=tried.rank[0] + 1e-9 * tried.rank[1] if finished else None,
                params=params,
                distributions=self._distributions,
            )
        return self._told[tried]


def _nearest(span: Range | Choice, value: Any) -> Any:
    if isinstance(span, Choice):
        return value
    inside = min(max(value if isinstance(value, int | float) else span.low, span.low), span.high)
    if span.step:
        inside = min(span.low + round((inside - span.low) / span.step) * span.step, span.high)
    return int(inside) if span.whole else float(inside)


def _distribution(span: Range | Choice) -> BaseDistribution:
    if isinstance(span, Choice):
        return CategoricalDistribution(span.labels)
    if span.whole:
        return IntDistribution(
            int(span.low), int(span.high), log=span.log, step=int(span.step or 1)
        )
    return FloatDistribution(span.low, span.high, log=span.log, step=span.step)


@contextmanager
def _unlogged() -> Iterator[None]:
    level = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    try:
        yield
    finally:
        optuna.logging.set_verbosity(level)
