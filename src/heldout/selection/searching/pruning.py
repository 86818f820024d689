"""Telling from one fold that a candidate is not worth the others."""

from collections.abc import Sequence

import numpy as np

from heldout.numeric import Array
from heldout.selection.choosing.scorer import Scorer
from heldout.selection.fitting.losses import row_losses
from heldout.selection.searching.history import Tried, best_first

# How far behind a candidate must be, as a share of the loss and in standard errors. One of
# another kind than the best gets more room, since it may still help the ensemble.
_BEHIND_ITS_KIND = 0.005, 1.0
_BEHIND_THE_BEST = 0.25, 3.0


def is_hopeless(
    scorer: Scorer, known: Sequence[Tried], learner: str, fold: int, values: Array
) -> bool:
    if not np.ptp(scorer.truth[scorer.fold(fold)]):
        return False
    finished = best_first(known)
    kin = [tried for tried in finished if tried.learner == learner]
    rivals = [(kin[:1], _BEHIND_ITS_KIND), (finished[:1], _BEHIND_THE_BEST)]
    return any(
        _is_behind(scorer, fold, values, rival.values, *margins)
        for best, margins in rivals
        for rival in best
        if rival.values is not None
    )


def rival_loss(known: Sequence[Tried], fold: int) -> float | None:
    """The loss in this fold that a network must have a prospect of reaching."""
    best = next(iter(best_first(known)), None)
    return max(best.trial.losses[fold], best.rank[1]) * (1 + _BEHIND_THE_BEST[0]) if best else None


def _is_behind(
    scorer: Scorer, fold: int, ours: Array, rival: Array, share: float, errors: float
) -> bool:
    rows, all_losses = scorer.fold(fold), row_losses(rival, scorer.truth)
    truth, theirs, their_losses = scorer.truth[rows], rival[rows], all_losses[rows]
    # In an easy fold, a large share of the loss is next to nothing.
    usual_loss = max(their_losses.mean(), all_losses.mean())
    deficits = row_losses(ours, truth) - their_losses
    # Squared errors differ by twice the share that their roots do.
    margin = share * (2 if ours.ndim == 1 else 1) * usual_loss
    if deficits.mean() <= max(margin, errors * deficits.std() / np.sqrt(len(truth))):
        return False
    return scorer.loss_on(fold, ours) >= scorer.loss_on(fold, theirs)
