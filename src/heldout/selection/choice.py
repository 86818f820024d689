"""Which model wins: the simplest of those that are as good as the best."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from heldout.selection.ensemble import blend
from heldout.selection.history import Tried
from heldout.selection.judge import Judge
from heldout.selection.learners.registry import complexity
from heldout.selection.losses import mean_loss
from heldout.selection.problem import Array

TOLERANCE = 0.003
# Losses this small a share of the baseline's are all as good as perfect.
_NEGLIGIBLE = 1e-5


@dataclass(frozen=True, eq=False)
class Contender:
    """A model that could win. Among its members, None is the baseline."""

    name: str
    members: list[tuple[Tried | None, float]]
    values: Array
    rank: tuple[float, float]

    @property
    def trials(self) -> list[Tried]:
        return [tried for tried, _ in self.members if tried is not None]


@dataclass(frozen=True)
class Choice:
    winner: Contender
    baseline: Contender
    ensemble: Contender | None


def choose(judge: Judge, shortlist: Sequence[Tried]) -> Choice:
    baseline = _contender(judge, "baseline", [(None, 1.0)], judge.baseline)
    singles = [
        Contender(tried.learner, [(tried, 1.0)], tried.values, tried.rank)
        for tried in shortlist
        if tried.values is not None
    ]
    # Weights cannot be judged fairly on rows that cannot be cut into slices.
    can_blend = len(singles) > 1 and np.ptp(judge.slices) > 0
    ensemble = _ensemble(judge, [*singles, baseline]) if can_blend else None
    contenders = [baseline, *singles, *([ensemble] if ensemble else [])]
    by = 0 if any(math.isfinite(one.rank[0]) for one in contenders) else 1
    scale = baseline.rank[by] if math.isfinite(baseline.rank[by]) else 0
    good_enough = min(one.rank[by] for one in contenders) * (1 + TOLERANCE) + _NEGLIGIBLE * scale
    close = (one for one in contenders if one.rank[by] <= max(good_enough, 0))
    return Choice(min(close, key=lambda one: (complexity(one.name), one.rank)), baseline, ensemble)


def _ensemble(judge: Judge, pool: list[Contender]) -> Contender | None:
    candidates, kinds = [one.values for one in pool], [one.name for one in pool]
    weights, values = blend(candidates, kinds, judge.truth, judge.slices, judge.metric == "mae")
    members = [(one.members[0][0], float(w)) for one, w in zip(pool, weights, strict=True) if w]
    members.sort(key=lambda member: -member[1])
    return _contender(judge, "ensemble", members, values) if len(members) > 1 else None


def _contender(
    judge: Judge, name: str, members: list[tuple[Tried | None, float]], values: Array
) -> Contender:
    return Contender(name, members, values, (judge.loss(values), mean_loss(values, judge.truth)))
