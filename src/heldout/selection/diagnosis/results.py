"""The corrected score, the gaps between the parts' scores, and what they mean."""

from typing import Literal

from msgspec import Struct

from heldout.display import Block, Heading, Line
from heldout.phrases import Phrase
from heldout.results import Result

Code = Literal[
    "no-better-than-baseline",
    "diverged",
    "slow-convergence",
    "underfit",
    "overfit",
    "mismatch",
    "over-tuning",
    "better-than-possible",
]
Stage = Literal["best_possible", "train", "train_dev", "validation", "test"]


class Correction(Struct, frozen=True, kw_only=True):
    """The winner's validation score with the luck of having been picked taken out."""

    value: float
    candidates: int
    """All that saw the validation rows, with or without predictions at hand."""
    baseline: float | None
    beats_baseline: bool | None
    """None where the rows are too few to tell."""


class Level(Struct, frozen=True):
    """The score at one stage, with its 95% interval."""

    stage: Stage
    value: float
    low: float | None = None
    high: float | None = None


class Gap(Struct, frozen=True, kw_only=True):
    """How much worse the score is at `end` than at `start`, with a 95% interval."""

    start: Stage
    end: Stage
    size: float
    low: float | None
    high: float | None
    code: Code | None
    """None unless the gap is both beyond noise and large enough to matter."""


class Verdict(Struct, frozen=True):
    code: Code
    message: Phrase
    next_step: Phrase

    def line(self) -> Line:
        return Line(f"{self.code}: {self.message} {self.next_step}")


class LearningCurve(Struct, frozen=True, kw_only=True):
    """Scores of the same recipe fitted on more and more of the training rows."""

    rows: tuple[int, ...]
    train: tuple[float | None, ...]
    validation: tuple[float | None, ...]
    more_rows_help: bool | None
    """None if the held-out rows are too few to tell."""
    message: Phrase


class Explanation(Result, frozen=True, kw_only=True):
    """Why the model scores as it does, and what to try next."""

    metric: str
    correction: Correction
    levels: tuple[Level, ...]
    gaps: tuple[Gap, ...]
    verdicts: tuple[Verdict, ...]
    learning_curve: LearningCurve | None = None

    @property
    def codes(self) -> list[str]:
        return [verdict.code for verdict in self.verdicts]

    def level(self, stage: Stage) -> Level | None:
        return next((level for level in self.levels if level.stage == stage), None)

    def blocks(self) -> list[Block]:
        lines = [verdict.line() for verdict in self.verdicts]
        lines = lines or [Line("No gap between the scores points to a fault.")]
        if self.learning_curve is not None:
            lines.append(Line(self.learning_curve.message))
        return [Heading("Diagnosis"), *lines]
