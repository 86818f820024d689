"""What the study's commands return. Nothing here imports NumPy or Polars."""

from typing import TypedDict, TypeVar

from heldout.auditing.results import Audit, Finding, Limit
from heldout.display import Block, Command, Grid, Heading, Line
from heldout.phrases import Phrase
from heldout.report.record import ForwardTest, LogLine, ModelScores, PartSummary, Sitting, Step
from heldout.report.words import moment
from heldout.results import Result
from heldout.scoring.results import Estimate, Score, Threshold
from heldout.selection.results import Selection
from heldout.study import screens
from heldout.tables.roles import Task


class Basics(TypedDict):
    study: str
    parts: dict[str, int]


class Description(Basics):
    target: str | None
    task: Task | None
    positive: str | None
    classes: tuple[str, ...]


class StudyResult(Result, frozen=True, kw_only=True):
    """What every command of a study reports: the study, its parts, and what to do next."""

    study: str
    parts: dict[str, int]
    notes: tuple[str, ...] = ()
    next: tuple[Step, ...] = ()

    def blocks(self) -> list[Block]:
        steps: list[Block] = [Command(step.command, step.purpose) for step in self.next]
        closing = [*self.after_notes(), *([Heading("Next"), *steps] if steps else [])]
        return [*self.body(), *map(Line, self.notes), *closing]

    def body(self) -> list[Block]:
        return [Heading("Parts"), screens.parts_line(self.parts)]

    def after_notes(self) -> list[Block]:
        return []


R = TypeVar("R", bound=StudyResult)


class Described(StudyResult, frozen=True, kw_only=True):
    target: str | None
    task: Task | None
    positive: str | None
    classes: tuple[str, ...]

    def heading(self) -> list[Block]:
        task = screens.task_line(self.target, self.task, self.positive, self.classes)
        return [Heading(f"Study {self.study}"), task]


class SplitResult(Described, frozen=True, kw_only=True):
    details: dict[str, PartSummary]
    findings: tuple[Finding, ...] = ()
    """What the split itself can tell, which is `small-test`. The audit finds the rest."""
    files: tuple[str, ...] = ()

    def body(self) -> list[Block]:
        return [*self.heading(), screens.parts_grid(self.details, self.positive)]

    def after_notes(self) -> list[Block]:
        return [*screens.finding_blocks(self.findings), *screens.files_blocks(self.files)]


class Exported(StudyResult, frozen=True, kw_only=True):
    files: tuple[str, ...]

    def body(self) -> list[Block]:
        return screens.files_blocks(self.files)


class Audited(StudyResult, frozen=True, kw_only=True):
    findings: tuple[Finding, ...]
    """Those that have been accepted no longer block."""
    accepted: tuple[str, ...]
    checks: tuple[str, ...]
    skipped: tuple[Limit, ...]
    sampled: tuple[Limit, ...]

    @property
    def blocking(self) -> tuple[Finding, ...]:
        return tuple(finding for finding in self.findings if finding.blocking)

    def audit(self) -> Audit:
        return Audit(self.findings, self.checks, self.skipped, self.sampled)

    def body(self) -> list[Block]:
        accepted = [Line(f"Accepted: {', '.join(self.accepted)}.")] if self.accepted else []
        return [*self.audit().blocks(), *accepted]


class Selected(StudyResult, frozen=True, kw_only=True):
    model: str
    selection: Selection

    def body(self) -> list[Block]:
        return self.selection.blocks()


class Validated(StudyResult, frozen=True, kw_only=True):
    name: str
    metrics: dict[str, Estimate]
    baseline: dict[str, Estimate]
    score: Score
    threshold: Threshold | None
    looks: int
    """All candidates that have seen the validation rows, this one included."""

    def body(self) -> list[Block]:
        looks = f"This is look {self.looks:,} at the validation rows. It is not a test score."
        return [Heading(f"Validation of {self.name}"), Line(looks), *self.score.blocks()]


class Tested(StudyResult, frozen=True, kw_only=True):
    test: Sitting

    def body(self) -> list[Block]:
        return screens.sitting_blocks(self.test, brief=False)


class Predicted(StudyResult, frozen=True, kw_only=True):
    model: str
    rows: int
    logged: int
    """Rows without a label, whose predictions now wait for it."""
    file: str
    findings: tuple[Finding, ...]

    def body(self) -> list[Block]:
        done = Line(f"{self.rows:,} rows by {self.model}, written to {self.file}.")
        return [*screens.finding_blocks(self.findings), Heading("Predictions"), done]


class Added(StudyResult, frozen=True, kw_only=True):
    added: dict[str, int]
    known: int
    """Rows of the source that the study had already."""
    findings: tuple[Finding, ...]

    def body(self) -> list[Block]:
        where = ", ".join(f"{rows:,} to {part}" for part, rows in self.added.items())
        known = f" {self.known:,} rows were in the study already." if self.known else ""
        added = Line((f"Added {where}." if where else "No row was added.") + known)
        return [*screens.finding_blocks(self.findings), *super().body(), added]


class Labelled(StudyResult, frozen=True, kw_only=True):
    labelled: int
    forward: tuple[ForwardTest, ...]

    def body(self) -> list[Block]:
        done = Line(f"{self.labelled:,} rows got their label.")
        return [*screens.forward_blocks(self.forward), *super().body(), done]


class Status(Described, frozen=True, kw_only=True):
    findings: tuple[Finding, ...] | None
    """None until the present rows have been audited."""
    model: str | None
    selection: Selection | None
    test: Sitting | None
    spent: Phrase | None
    looks: int
    forward: tuple[ForwardTest, ...]
    labels_due: tuple[str, str] | None
    history: tuple[ModelScores, ...]

    def body(self) -> list[Block]:
        return [
            *self.heading(),
            screens.parts_line(self.parts),
            *screens.due_blocks(self.labels_due),
            *screens.audit_summary(self.findings),
            *(self.selection.summary_blocks() if self.selection else []),
            *screens.test_state(self.test, self.spent, self.parts),
            *screens.forward_blocks(self.forward),
            *screens.history_blocks(self.history),
        ]


class Run(SplitResult, frozen=True, kw_only=True):
    """The whole job on one screen."""

    selection: Selection | None = None
    test: Sitting | None = None
    report: str | None = None

    def after_notes(self) -> list[Block]:
        return [
            *screens.audit_summary(self.findings),
            *(self.selection.summary_blocks() if self.selection else []),
            *(screens.sitting_blocks(self.test, brief=True) if self.test else []),
            *([Heading(f"Report: {self.report}")] if self.report else []),
        ]


class Log(StudyResult, frozen=True, kw_only=True):
    log: tuple[LogLine, ...]

    def body(self) -> list[Block]:
        rows = [[str(line.line), moment(line.at), str(line.text)] for line in self.log]
        return [Grid(["line", "when", "what"], rows)]


class Verification(StudyResult, frozen=True, kw_only=True):
    ok: bool
    faults: tuple[str, ...]
    lines: int = 0
    files: int = 0

    def body(self) -> list[Block]:
        if self.ok:
            whole = f"The ledger and all {self.files:,} files are as they were written"
            return [Heading(f"{self.study} is sound"), Line(f"{whole}, and the parts are apart.")]
        return [Heading(f"{self.study} is damaged"), *map(Line, self.faults)]
