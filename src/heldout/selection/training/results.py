"""What a training run leaves behind: its curves, and a verdict on its learning rate."""

from typing import Literal

from msgspec import Struct

from heldout.display import Block, Grid, Heading, Line, Words
from heldout.phrases import Phrase, number
from heldout.results import Result

Stopped = Literal["no-gain", "diverged", "hopeless", "deadline", "last-epoch"]
RateVerdict = Literal["diverged", "slow-convergence"]

_WHY_STOPPED: dict[Stopped, str] = {
    "no-gain": "the validation loss had stopped falling",
    "diverged": "the loss blew up",
    "hopeless": "it could not catch up with a rival",
    "deadline": "time ran out",
    "last-epoch": "it was the last one",
}


class RateCurve(Struct, frozen=True, kw_only=True):
    """A range test: the training loss as the learning rate was raised batch by batch."""

    rates: tuple[float, ...]
    losses: tuple[float, ...]
    proposed: float | None
    """None if the loss fell at no rate."""
    diverges_at: float | None


class TrainingCurve(Result, frozen=True, kw_only=True):
    """The losses of each epoch. Epochs count from 1; a loss that was not finite is None."""

    train: tuple[float | None, ...]
    validation: tuple[float | None, ...]
    """Empty for a refit, which holds no rows out."""
    best_epoch: int | None
    stopped: Stopped
    learning_rate: float | None = None
    verdict: RateVerdict | None = None
    advice: Phrase | None = None
    range_test: RateCurve | None = None

    def blocks(self) -> list[Block]:
        rows: list[list[Words]] = [
            ["stopped", f"after epoch {len(self.train):,}: {_WHY_STOPPED[self.stopped]}"]
        ]
        if self.best_epoch is not None and self.validation:
            losses = (
                f"validation loss {number(self.validation[self.best_epoch - 1])}, "
                f"training loss {number(self.train[self.best_epoch - 1])}"
            )
            rows.append(["best epoch", f"{self.best_epoch:,} ({losses})"])
        if self.learning_rate is not None:
            rows.append(["learning rate", f"{self.learning_rate:.2g}"])
        verdict = [Line(f"{self.verdict}: {self.advice}")] if self.verdict else []
        return [Heading("Training"), Grid([], rows), *verdict]
