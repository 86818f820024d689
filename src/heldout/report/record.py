"""The facts about a study that its terminal text, its JSON and its report are all made from."""

from itertools import takewhile
from typing import Literal

from msgspec import Struct

from heldout.auditing.results import Audit, Finding
from heldout.phrases import Phrase
from heldout.scoring.results import Comparison, Estimate, Score
from heldout.selection.diagnosis.results import Explanation
from heldout.selection.results import Selection
from heldout.selection.training.results import TrainingCurve
from heldout.splitting.options import SplitOptions
from heldout.tables.roles import Roles
from heldout.tables.target import Target

Standing = Literal["fresh", "redrawn", "reused"]


class PartSummary(Struct, frozen=True, kw_only=True):
    """What may be known of any part, sealed or not."""

    rows: int
    classes: dict[str, int] = {}
    groups: int | None = None
    first: str | None = None
    last: str | None = None


class Sitting(Struct, frozen=True, kw_only=True):
    """One look at the test rows. A `reused` one is a validation figure, never a test score."""

    standing: Standing
    rows: int
    metrics: dict[str, Estimate]
    baseline: dict[str, Estimate]
    model: str
    at: str
    score: Score
    parts: dict[str, int]
    """The parts' sizes when it was taken."""
    comparison: Comparison | None = None
    """With the other models that shared the sitting, or with the model before this one."""
    accepted: tuple[Finding, ...] = ()
    caveats: tuple[Phrase, ...] = ()
    """Open questions with a material cost."""
    explanation: Explanation | None = None
    """The search's diagnosis, carried on to the test score."""
    earlier_fit: bool = False
    """The model has since been refitted on all rows, and this is the earlier fit's estimate."""

    @property
    def counts_as(self) -> str:
        """The part whose job these rows did."""
        return "validation" if self.standing == "reused" else "test"


class Period(Struct, frozen=True, kw_only=True):
    name: str
    predicted: int
    labelled: int
    metrics: dict[str, Estimate]
    below_test: bool = False


class ForwardTest(Struct, frozen=True, kw_only=True):
    """One model's predictions that were logged before their labels existed, scored."""

    model: str
    predicted: int
    labelled: int
    share_labelled: float
    metric: str
    metrics: dict[str, Estimate]
    baseline: dict[str, Estimate]
    periods: tuple[Period, ...]
    test: Estimate | None = None
    """The same metric on the test rows."""
    below_test: bool = False


class ModelScores(Struct, frozen=True, kw_only=True):
    """A model's validation score and its test scores, one a sitting, all in `metric`."""

    model: str
    metric: str
    validation: Estimate | None
    tests: tuple[Estimate, ...] = ()
    standings: tuple[Standing, ...] = ()
    pooled: Estimate | None = None
    """Over all generations of test rows that this model sat unchanged."""
    improved_together: bool | None = None
    """Whether validation and test moved the same way since the tested model before."""


class LogLine(Struct, frozen=True, kw_only=True):
    line: int
    at: str
    event: str
    text: Phrase
    parts: dict[str, int] | None = None
    """The sizes afterwards, if the event changed them."""


class Step(Struct, frozen=True):
    """Something that can be done next."""

    command: str
    purpose: Phrase


class Timeline(Struct, frozen=True):
    """Each part's rows in equal spans of time; there is one more edge than there are spans."""

    edges: tuple[str, ...]
    rows: dict[str, tuple[int, ...]]


class StudyRecord(Struct, frozen=True, kw_only=True):
    """All that a report shows. It holds no model and no sealed label."""

    name: str
    target: Target | None
    roles: Roles
    options: SplitOptions
    two_sources: bool = False
    """Whether the test rows were given apart, with --test-data."""
    parts: dict[str, PartSummary]
    timeline: Timeline | None
    audit: Audit | None
    """None if the rows have changed since the last audit."""
    accepted: tuple[Finding, ...]
    selection: Selection | None
    outside_scores: dict[str, Score]
    """Outside models on the validation rows, by name."""
    outside_curves: dict[str, TrainingCurve]
    """What users' own training loops reported, by name."""
    test: Sitting | None
    winner_tested: bool
    """Whether `test` is of the winner of `selection`, or of a refit of it."""
    spent: Phrase | None
    """When and by what the test rows were spent, if they were."""
    forward: tuple[ForwardTest, ...]
    history: tuple[ModelScores, ...]
    log: tuple[LogLine, ...]
    next_steps: tuple[Step, ...]
    data_hashes: dict[str, str]
    """The XXH3-128 hash of each stored batch, by the name of its source."""
    versions: dict[str, str]
    images: dict[int, str]
    """For a study of images: the path of each example row in the findings, by row number."""

    @property
    def sizes(self) -> dict[str, int]:
        return {name: part.rows for name, part in self.parts.items()}

    @property
    def refitted_since_test(self) -> bool:
        if self.test is None:
            return False
        return self.test.earlier_fit or (self.winner_tested and self.refits_since("test") > 0)

    def refits_since(self, event: str) -> int:
        """How many refits followed the last event of this kind."""
        later = takewhile(lambda line: line.event != event, reversed(self.log))
        return sum(line.event == "refit" for line in later)
