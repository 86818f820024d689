"""Which model wins: the simplest of those that are as good as the best."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from heldout.numeric import Array
from heldout.selection.choosing.ensemble import blend
from heldout.selection.choosing.scorer import Scorer
from heldout.selection.searching.history import Tried

_TOLERANCE = 0.003
# Losses this small a share of the baseline's are all as good as perfect.
_NEGLIGIBLE = 1e-5
_OWN = "a user's own"
_BY_SIMPLICITY = ("baseline", "linear", _OWN, "boosting", "extra_trees", "perceptron", "ensemble")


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
class Finalists:
    winner: Contender
    baseline: Contender
    ensemble: Contender | None


def choose(scorer: Scorer, shortlist: Sequence[Tried]) -> Finalists:
    baseline = Contender("baseline", [(None, 1.0)], scorer.baseline, scorer.rank(scorer.baseline))
    singles = [
        Contender(tried.learner, [(tried, 1.0)], tried.values, tried.rank)
        for tried in shortlist
        if tried.values is not None
    ]
    # Weights cannot be judged fairly on rows that cannot be cut into slices.
    can_blend = len(singles) > 1 and np.ptp(scorer.slices) > 0
    ensemble = _ensemble(scorer, [*singles, baseline]) if can_blend else None
    contenders = [baseline, *singles, *([ensemble] if ensemble else [])]
    # Where the metric is undefined for all, the smooth loss decides.
    by = 0 if any(math.isfinite(one.rank[0]) for one in contenders) else 1
    scale = baseline.rank[by] if math.isfinite(baseline.rank[by]) else 0
    good_enough = min(one.rank[by] for one in contenders) * (1 + _TOLERANCE) + _NEGLIGIBLE * scale
    close = (one for one in contenders if one.rank[by] <= max(good_enough, 0))
    return Finalists(min(close, key=_simplest_first), baseline, ensemble)


def _simplest_first(contender: Contender) -> tuple[int, tuple[float, float]]:
    name = contender.name if contender.name in _BY_SIMPLICITY else _OWN
    return _BY_SIMPLICITY.index(name), contender.rank


def _ensemble(scorer: Scorer, pool: list[Contender]) -> Contender | None:
    candidates, kinds = [one.values for one in pool], [one.name for one in pool]
    weights, values = blend(candidates, kinds, scorer.truth, scorer.slices, scorer.metric == "mae")
    members = [(one.members[0][0], float(w)) for one, w in zip(pool, weights, strict=True) if w]
    members.sort(key=lambda member: -member[1])
    return Contender("ensemble", members, values, scorer.rank(values)) if len(members) > 1 else None
