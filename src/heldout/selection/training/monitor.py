"""Early stopping and a verdict on the learning rate, for any loop that reports its losses."""

import math
from collections.abc import Sequence
from typing import SupportsFloat

from heldout.errors import InputError
from heldout.phrases import Phrase, say
from heldout.selection.training.results import RateCurve, RateVerdict, Stopped, TrainingCurve

_GAIN_WORTH_WAITING_FOR = 0.001
# How far above its starting point the training loss may be: at any epoch, and at the last.
_RISE_THAT_STOPS = 3.0
_RISE_AT_THE_END = 0.25
# A straight line makes a quarter of its fall in its last quarter, a settled curve nearly none.
_LATE_SHARE_OF_A_CRAWL = 0.1
_EPOCHS_TO_JUDGE_A_TREND = 4
_FIRST_LEAP = 0.05  # a smaller one may be the error of an initial loss read on few rows


class Monitor:
    """Told each epoch's losses, it says when to stop and which epoch's weights to keep.

    Parameters
    ----------
    patience
        Stop after this many epochs in which the validation loss has not fallen by 0.1%.
    learning_rate
        Kept with the curve.
    initial_loss
        The training loss before any update. With it, a blow-up within the first epoch is seen.
    """

    def __init__(
        self,
        patience: int = 10,
        learning_rate: float | None = None,
        *,
        initial_loss: float | None = None,
    ) -> None:
        if not patience >= 1:
            raise InputError(f"patience counts epochs, so it must be 1 or more, not {patience}.")
        self.patience = patience
        self.learning_rate = _optional(learning_rate, "learning_rate")
        self.best_epoch: int | None = None
        self._initial = [] if initial_loss is None else [_number(initial_loss, "initial_loss")]
        self._train: list[float] = []
        self._validation: list[float] = []
        self._last_gain = 0
        self._stopped: Stopped | None = None

    @property
    def is_best(self) -> bool:
        """Whether the epoch just reported is the best so far: the time to save the weights."""
        return self.best_epoch == len(self._train)

    @property
    def blew_up(self) -> bool:
        """Whether the epoch just reported left weights that are of no use."""
        return self._stopped == "diverged"

    def report(self, train_loss: SupportsFloat, validation_loss: SupportsFloat | None) -> bool:
        """Record one epoch, and return True if training should stop. Lower losses are better.

        A run with no validation rows reports None every time, and its latest epoch is its best.
        """
        train = _number(train_loss, "The training loss")
        validation = _optional(validation_loss, "The validation loss")
        if self._train and (validation is None) == bool(self._validation):
            raise InputError("Report a validation loss for every epoch, or for none.")
        self._train.append(train)
        self._validation += [] if validation is None else [validation]
        finite = math.isfinite(train) and math.isfinite(validation or 0)
        if not finite or self._rose_by(_RISE_THAT_STOPS):
            self._stopped = "diverged"
            return True
        self._rank_epoch()
        waited = len(self._train) - self._last_gain
        self._stopped = "no-gain" if waited >= self.patience else None
        return self._stopped is not None

    def cannot_reach(self, rival: float) -> bool:
        """Whether the validation loss would stay clearly above `rival` even if its recent fall
        went on undiminished for three times the patience."""
        if len(self._validation) <= _EPOCHS_TO_JUDGE_A_TREND:
            return False
        best = min(self._validation)
        pace = (min(self._validation[:-_EPOCHS_TO_JUDGE_A_TREND]) - best) / _EPOCHS_TO_JUDGE_A_TREND
        return best - 3 * self.patience * pace > rival + 0.05 * abs(rival)

    def curve(
        self, ended: Stopped = "last-epoch", range_test: RateCurve | None = None
    ) -> TrainingCurve:
        """The curves so far. `ended` says why the loop ended, if this monitor did not end it."""
        stopped = self._stopped or ended
        verdict = self.verdict()
        return TrainingCurve(
            train=_finite(self._train),
            validation=_finite(self._validation),
            best_epoch=self.best_epoch,
            stopped=stopped,
            learning_rate=self.learning_rate,
            verdict=verdict,
            advice=self._advice(verdict, stopped, range_test) if verdict else None,
            range_test=range_test,
        )

    def verdict(self) -> RateVerdict | None:
        if self.blew_up or (self._train and self._rose_by(_RISE_AT_THE_END)):
            return "diverged"
        if not _still_falling(self._validation):
            return None
        # On a large table most of the fall is within the first epoch, and must be counted.
        leapt = self._train[0] < (1 - _FIRST_LEAP) * (self._initial or self._train)[0]
        train = [*self._initial, *self._train] if leapt else self._train
        return "slow-convergence" if _still_falling(train) else None

    def _rose_by(self, share: float) -> bool:
        start = (self._initial or self._train)[0]
        return self._train[-1] > start + share * abs(start)

    def _rank_epoch(self) -> None:
        epoch, losses = len(self._train), self._validation
        if not losses or self.best_epoch is None:
            self.best_epoch = self._last_gain = epoch
            return
        if losses[-1] < losses[self.best_epoch - 1]:
            self.best_epoch = epoch
        mark = losses[self._last_gain - 1]
        if losses[-1] < mark - _GAIN_WORTH_WAITING_FOR * abs(mark):
            self._last_gain = epoch

    def _advice(self, verdict: RateVerdict, stopped: Stopped, test: RateCurve | None) -> Phrase:
        rate, proposed = self.learning_rate, test.proposed if test else None
        if rate and proposed and (rate / proposed) ** (1 if verdict == "diverged" else -1) > 2:
            return say(
                "The learning rate is {rate}; the range test proposes {proposed}. Try that.",
                rate=f"{rate:.2g}",
                proposed=f"{proposed:.2g}",
            )
        if verdict == "diverged":
            return say("Divide the learning rate by 10, and check that the inputs are scaled.")
        if stopped == "deadline":
            return say("Time ran out while the loss was still falling. Allow more time.")
        return say("Multiply the learning rate by 3 to 10, or allow more epochs.")


def _still_falling(losses: Sequence[float]) -> bool:
    """Whether the curve ends at its lowest, and its last quarter falls much as the rest did."""
    if len(losses) < _EPOCHS_TO_JUDGE_A_TREND:
        return False
    quarter = len(losses) // 4
    before, lowest = min(losses[:-quarter]), min(losses[-quarter:])
    return before < losses[0] and before - lowest > _LATE_SHARE_OF_A_CRAWL * (losses[0] - lowest)


def _finite(losses: Sequence[float]) -> tuple[float | None, ...]:
    return tuple(loss if math.isfinite(loss) else None for loss in losses)


def _optional(value: SupportsFloat | None, name: str) -> float | None:
    return None if value is None else _number(value, name)


def _number(value: SupportsFloat, name: str) -> float:
    try:
        return float(value)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be one number, not {value!r:.60}.") from error
