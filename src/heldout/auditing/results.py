"""What an audit finds. This module imports nothing heavy."""

from typing import Literal, get_args

from msgspec import Struct, field

from heldout.display import Block, Command, Heading, Line
from heldout.phrases import Phrase, say
from heldout.results import Result

Code = Literal[
    "label-mismatch",
    "scale-mismatch",
    "target-leak",
    "duplicate-rows",
    "near-duplicates",
    "shared-groups",
    "time-order",
    "shift",
    "small-test",
    "missing-columns",
    "extra-columns",
]
CODES: tuple[Code, ...] = get_args(Code)

MOST_ROWS = 10_000
"""How many rows a finding lists. `row_count` counts them all."""

_ROWS_SHOWN = 8


class Cost(Struct, frozen=True, kw_only=True):
    """A quick model's score with a leak and without it, on the same held-out rows.

    `low` and `high` bound the difference. `material` says that it is large enough to matter,
    and beyond noise.
    """

    metric: str
    with_leak: float = field(name="with")
    without: float
    low: float | None = None
    high: float | None = None
    material: bool = False


class Row(Struct, frozen=True, omit_defaults=True):
    """A row's number in the user's file, from 1, and the row that it repeats, if any."""

    part: str
    row: int
    twin: "Row | None" = None


class Example(Struct, frozen=True):
    """A few cells of a row, as text. Never a sealed label."""

    part: str
    row: int
    cells: dict[str, str]
    picture: str | None = None
    """The path of the row's image, unless that would name a sealed class."""


class Finding(Struct, frozen=True, kw_only=True):
    """One fault or doubt, what it costs, and how to mend it.

    With `fix_is_option`, `fix` is option text quoted for the shell; otherwise it is a short
    instruction. A `question` is something that only the user can settle. `caveat` belongs beside
    any score that is taken while the finding stands. Each entry of `examples` is one row, or
    rows to be read side by side.
    """

    code: Code
    blocking: bool
    message: Phrase
    fix: Phrase
    fix_is_option: bool = False
    columns: tuple[str, ...] = ()
    rows: tuple[Row, ...] = ()
    row_count: int = 0
    cost: Cost | None = None
    question: bool = False
    caveat: Phrase | None = None
    examples: tuple[tuple[Example, ...], ...] = ()

    @property
    def weight(self) -> str:
        return "blocking" if self.blocking else "question" if self.question else "note"

    def blocks(self) -> list[Block]:
        blocks: list[Block] = [Heading(f"{self.code} ({self.weight})"), Line(self.message)]
        if self.cost and not self.cost.material:
            blocks.append(Line("That difference is small, or within noise."))
        if self.rows:
            blocks.append(Line(_rows_line(self.rows, self.row_count)))
        if self.fix_is_option:
            return [*blocks, Command(str(self.fix), "The fix, as options of heldout split or run:")]
        return [*blocks, Line(self.fix)]


def small_test_finding(message: Phrase) -> Finding:
    """Both the split and the audit can tell that the test is too small."""
    fix = say("Give the test a larger share (--sizes), or add data: see heldout plan.")
    return Finding(code="small-test", blocking=False, message=message, fix=fix)


class Limit(Struct, frozen=True):
    """A check that did not run, or that looked at a sample, and why."""

    check: str
    reason: Phrase


class Audit(Result, frozen=True):
    """The findings, the blocking ones first, and how far each check went."""

    findings: tuple[Finding, ...] = ()
    checks: tuple[str, ...] = ()
    skipped: tuple[Limit, ...] = ()
    sampled: tuple[Limit, ...] = ()

    @property
    def blocking(self) -> tuple[Finding, ...]:
        return tuple(finding for finding in self.findings if finding.blocking)

    @property
    def completed(self) -> int:
        """How many checks skipped nothing."""
        return len(set(self.checks) - {limit.check for limit in self.skipped})

    def blocks(self) -> list[Block]:
        blocks: list[Block] = [Heading(f"Audit: {self._summary()}")]
        for finding in self.findings:
            blocks += finding.blocks()
        if self.skipped or self.sampled:
            blocks.append(Heading("How far the checks went"))
        return (
            blocks + _limit_lines("Skipped", self.skipped) + _limit_lines("Sampled", self.sampled)
        )

    def _summary(self) -> str:
        ran = f"{self.completed} check{'s' * (self.completed != 1)}"
        if not self.findings:
            return f"nothing found by {ran}"
        count = len(self.findings)
        return f"{count} finding{'s' * (count != 1)}, {len(self.blocking) or 'none'} blocking"


def _rows_line(rows: tuple[Row, ...], count: int) -> str:
    shown = [
        f"{row.part} {row.row}" + (f" = {row.twin.part} {row.twin.row}" if row.twin else "")
        for row in rows[:_ROWS_SHOWN]
    ]
    more = f" and {count - len(shown):,} more (see --json)" if count > len(shown) else ""
    return f"Rows: {', '.join(shown)}{more}."


def _limit_lines(label: str, limits: tuple[Limit, ...]) -> list[Block]:
    by_reason: dict[str, list[str]] = {}
    for limit in limits:
        by_reason.setdefault(str(limit.reason), []).append(limit.check)
    return [Line(f"{label} {', '.join(checks)}: {why}") for why, checks in by_reason.items()]
