"""What scoring returns."""

from typing import Literal

from msgspec import Struct

from heldout.display import Block
from heldout.phrases import Phrase, number
from heldout.results import Result
from heldout.scoring.options import ThresholdGoal
from heldout.tables.roles import Task

Unit = Literal["row", "group", "time block", "group and time block"]
Verdict = Literal["better", "no-better", "worse"]
"""`no-better` means that the paired interval holds zero, or that there is none."""


class Estimate(Struct, frozen=True):
    """A value and its interval. `reason` says why either is missing."""

    value: float | None
    low: float | None = None
    high: float | None = None
    reason: Phrase | None = None

    def interval(self) -> str:
        return "none" if self.low is None else f"{number(self.low)} to {number(self.high)}"

    def __str__(self) -> str:
        return number(self.value) + ("" if self.low is None else f" ({self.interval()})")


class ClassScore(Struct, frozen=True):
    """One class against the rest. `rows` truly have it and `predicted` were given it."""

    name: str
    rows: int
    predicted: int
    precision: Estimate
    recall: Estimate


class Tradeoff(Struct, frozen=True):
    """Exact counts when rows with a probability of at least each threshold are called positive.

    Thresholds fall, and the last takes every row. The ROC and precision-recall curves follow
    from the counts, which are sums of weights if the rows have weights.
    """

    thresholds: list[float]
    true_positives: list[float]
    false_positives: list[float]
    positives: float
    negatives: float

    def recall(self) -> list[float]:
        return [found / self.positives for found in self.true_positives]

    def precision(self) -> list[float]:
        pairs = zip(self.true_positives, self.false_positives, strict=True)
        return [found / (found + false) for found, false in pairs]

    def false_positive_rate(self) -> list[float]:
        return [false / self.negatives for false in self.false_positives]


class Calibration(Struct, frozen=True):
    """For each tenth of [0, 1] that holds rows: the mean probability, and how often it came true.

    With more than two classes the probability is that of the likeliest class.
    """

    predicted: list[float]
    observed: list[float]
    rows: list[int]


class Residuals(Struct, frozen=True):
    """Truth minus prediction: an even sample of rows, and a histogram of them all."""

    predicted: list[float]
    residual: list[float]
    edges: list[float]
    counts: list[int]


class Curves(Struct, frozen=True):
    tradeoff: Tradeoff | None = None
    calibration: Calibration | None = None
    residuals: Residuals | None = None


class Slice(Struct, frozen=True):
    """The rows that share one value of a column; `name` is None where it is missing."""

    name: str | None
    rows: int
    metrics: dict[str, Estimate]


class Threshold(Struct, frozen=True):
    """Rows with a probability of at least `value` are called positive.

    Precision and recall are those of the rows it was chosen on, and so flatter it. `met` is
    False if no threshold reaches the goal; the nearest one is then taken.
    """

    value: float
    goal: ThresholdGoal
    met: bool
    precision: float
    recall: float


class Score(Result, frozen=True, kw_only=True):
    """How well one model's predictions match the truth."""

    task: Task
    rows: int
    classes: tuple[str, ...] = ()
    class_rows: tuple[int, ...] = ()
    positive: str | None = None
    skewed: bool = False
    weighted: bool = False
    confidence: float = 0.95
    unit: Unit = "row"
    units: int = 0
    metrics: dict[str, Estimate]
    baseline: dict[str, Estimate]
    """Values for always guessing the commonest class (at the classes' shares), or the mean."""
    baseline_guess: str | None = None
    headline: str
    difference: Estimate
    """The headline metric minus the baseline's, paired on the same rows."""
    verdict: Verdict
    threshold: float | None = None
    confusion: list[list[float]] | None = None
    """A row for each true class and a column for each predicted one, in the order of `classes`."""
    per_class: list[ClassScore] = []
    curves: Curves = Curves()
    by: str | None = None
    slices: list[Slice] = []
    notes: list[Phrase] = []

    def blocks(self) -> list[Block]:
        from heldout.scoring.screens import score_blocks

        return score_blocks(self)

    def summary_blocks(self) -> list[Block]:
        """The leading metrics beside the baseline, and the verdict: about ten lines."""
        from heldout.scoring.screens import summary_blocks

        return summary_blocks(self)


class Difference(Struct, frozen=True):
    """The metric of `first` minus that of `second`; the verdict is on `first`."""

    first: str
    second: str
    difference: Estimate
    verdict: Verdict


class Comparison(Result, frozen=True, kw_only=True):
    """Several models on the same rows. The differences' intervals hold all at once."""

    metric: str
    confidence: float
    metrics: dict[str, Estimate]
    """Those of the first model, which is the headline."""
    scores: dict[str, Score]
    differences: list[Difference]

    def blocks(self) -> list[Block]:
        from heldout.scoring.screens import comparison_blocks

        return comparison_blocks(self)


class Margin(Struct, frozen=True, kw_only=True):
    """Half the width of the interval that a test part is expected to give."""

    metric: str
    margin: float | None
    """None if the part cannot give an interval at all."""
    relative: bool = False
    """The margin is a share of the metric's value, as for RMSE, not a number of points."""
    small: bool
    """Whether this deserves the finding `small-test`."""
    message: Phrase


class Plan(Result, frozen=True, kw_only=True):
    """How large a test must be, or what a test of a given size can show."""

    metric: str
    confidence: float
    expected: float | None = None
    margin: float | None = None
    relative: bool = False
    gain: float | None = None
    rows: int | None = None
    positives: int | None = None
    groups: int | None = None
    notes: list[Phrase] = []

    def blocks(self) -> list[Block]:
        from heldout.scoring.screens import plan_blocks

        return plan_blocks(self)
