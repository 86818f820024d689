"""A trial in progress."""

from dataclasses import dataclass, field, replace

import msgspec
import numpy as np

from heldout.numeric import Array
from heldout.selection.choosing.scorer import Scorer
from heldout.selection.fitting.losses import mean_loss
from heldout.selection.fitting.tasks import Outcome
from heldout.selection.learners.stopping_point import stop_across_folds
from heldout.selection.model import FoldModel
from heldout.selection.results import Candidate, Status, Trial
from heldout.selection.searching.history import Tried


@dataclass(eq=False)
class RunningTrial:
    """The last fold goes first, alone: in time it is the one most like the future."""

    number: int
    candidate: Candidate
    known: list[Tried]
    """The trials that it is measured against."""
    waiting: list[int]
    awaited: bool = False
    """Whether it is finished even if time runs out."""
    may_go_on: bool = False
    """Whether folds after the first may start."""
    outcomes: dict[int, Outcome] = field(default_factory=dict)
    started: bool = False

    @property
    def is_ready(self) -> bool:
        return bool(self.waiting) and (self.may_go_on or not self.started)

    @property
    def is_as_given(self) -> bool:
        """A user's model, untuned. It is scored on all folds however it fares in the first."""
        return self.candidate.fingerprint is not None and not self.candidate.params

    def next_fold(self) -> int:
        self.started = True
        return self.waiting.pop()

    def settle_stopping_point(self, scorer: Scorer) -> None:
        """For folds in time, which all ran to the end."""
        outcomes = sorted(self.outcomes.items())
        fits = {fold: one.fit for fold, one in outcomes if one.fit and one.fit.milestones}
        if not fits:
            return
        stop, predictions = stop_across_folds(
            [fit.milestones for fit in fits.values()],
            [scorer.truth[scorer.fold(fold)] for fold in fits],
            [len(scorer.problem.folds[fold][0]) for fold in fits],
        )
        for (fold, fit), values in zip(fits.items(), predictions, strict=True):
            curve = msgspec.structs.replace(fit.curve, stop=stop) if fit.curve else None
            stopped = replace(fit, steps=stop, curve=curve)
            kept = values.astype(np.float32 if values.ndim == 2 else np.float64)
            self.outcomes[fold] = replace(self.outcomes[fold], fit=stopped, predictions=kept)

    def trial(self, status: Status, scorer: Scorer, out_of_time: bool = False) -> Trial:
        outcomes = dict(sorted(self.outcomes.items()))
        fits = [outcome.fit for outcome in outcomes.values() if outcome.fit]
        losses = [
            mean_loss(outcome.predictions, scorer.truth[scorer.fold(fold)])
            for fold, outcome in outcomes.items()
            if outcome.predictions is not None
        ]
        if status == "failed":
            fits, losses = [], []
        training = fits[-1].training if fits else None
        return Trial(
            number=self.number,
            candidate=self.candidate,
            status=status,
            seconds=round(sum(outcome.seconds for outcome in outcomes.values()), 4),
            losses=tuple(losses),
            steps=tuple(fit.steps for fit in fits),
            curve=fits[-1].curve if fits else None,
            training=training if training and (training.verdict or training.range_test) else None,
            error=next((outcome.error for outcome in outcomes.values() if outcome.error), None),
            cut_short=out_of_time or any(fit.cut_short for fit in fits),
        )

    def predictions(self) -> Array:
        in_order = (outcome.predictions for _, outcome in sorted(self.outcomes.items()))
        return np.concatenate([values for values in in_order if values is not None])

    def fits(self) -> dict[int, FoldModel]:
        return {fold: outcome.model for fold, outcome in self.outcomes.items() if outcome.model}
