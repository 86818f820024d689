"""The audit's findings, each with its cost, its fix and some of its rows."""

from collections.abc import Mapping, Sequence

from heldout.auditing.results import Audit, Cost, Example, Finding
from heldout.display import Command, Words
from heldout.phrases import Phrase, number, say
from heldout.report import words
from heldout.report.charts import drawn, scale
from heldout.report.document import Aside, Block, Card, Fold, Reason, Section, Table, Text, Tone
from heldout.report.sections.pictures import gallery
from heldout.scoring.results import Estimate

UNAUDITED = say("The rows as they now stand have not been audited.")
_MOST_FINDINGS = 30
_MOST_EXAMPLES = 4
_MOST_CELLS = 10


def findings_section(
    audit: Audit | None, accepted: Sequence[Finding] = (), images: Mapping[int, str] | None = None
) -> Section:
    findings = accepted if audit is None else audit.findings
    shown = findings[:_MOST_FINDINGS]
    blocks: list[Block] = [_card(one, is_among(one, accepted), images) for one in shown]
    blocks += words.left_out(shown, len(findings))
    if audit is None:
        blocks.append(Text(UNAUDITED))
    elif audit.checks and not findings:
        blocks += [Reason("good", say("The checks that ran found nothing.")), _coverage(audit)]
    else:
        blocks.append(_coverage(audit))
    return Section("findings", say("Findings"), blocks, ["leak"])


def is_among(finding: Finding, others: Sequence[Finding]) -> bool:
    return any((one.code, one.columns) == (finding.code, finding.columns) for one in others)


def _card(finding: Finding, accepted: bool, images: Mapping[int, str] | None) -> Card:
    blocks: list[Block] = [Text(finding.message)]
    if finding.cost is not None:
        blocks += _cost_blocks(finding.cost)
    if finding.fix_is_option:
        blocks.append(Command(str(finding.fix), say("To mend it, split with this option:")))
    else:
        blocks.append(Text(finding.fix))
    examples = finding.examples[:_MOST_EXAMPLES]
    if (pictures := gallery(examples, images)).sets:
        blocks.append(pictures)
    elif examples:
        blocks.append(_example_table(examples))
    if finding.rows:
        blocks.append(Aside(_rows_sentence(finding)))
    return Card(*_weight(finding, accepted), finding.code, blocks)


def _weight(finding: Finding, accepted: bool) -> tuple[Tone, Phrase]:
    if accepted:
        return "caution", say("Accepted")
    if finding.blocking:
        return "bad", say("Blocking")
    return ("caution", say("A question for you")) if finding.question else ("plain", say("Note"))


def _cost_blocks(cost: Cost) -> list[Block]:
    on = scale([], cost.with_leak, cost.without, 0, 1)
    rows = [
        (title, number(value), drawn(Estimate(value, 0, value), on, colour))
        for title, value, colour in (
            (say("As it stands"), cost.with_leak, "bad"),
            (say("Once mended"), cost.without, "train"),
        )
    ]
    header = [say("Cost, by a quick model"), words.metric_name(cost.metric), ""]
    gap = None
    if cost.low is not None:
        ends = words.span(Estimate(None, cost.low, cost.high))
        gap = say("The difference has an interval of {interval}.", interval=ends)
    remark = words.sentences(gap, None if cost.material else say("It is small, or within noise."))
    return [Table("lrp", header, rows), *([Aside(remark)] if remark else [])]


def _rows_sentence(finding: Finding) -> Phrase:
    first = finding.rows[:12]
    numbers = (f"{row.row}" + (f"↔{row.twin.row}" if row.twin else "") for row in first)
    return say(
        "Rows concerned: {count}. The first, by their numbers in the source: {rows}.",
        count=max(finding.row_count, len(finding.rows)),
        rows=words.listed(numbers, len(first)),
    )


def _example_table(examples: Sequence[Sequence[Example]]) -> Table:
    rows = [row for together in examples for row in together[:3]]
    columns = list(dict.fromkeys(name for row in rows for name in row.cells))[:_MOST_CELLS]
    missing = say("(missing)")
    cells: list[list[Words]] = [
        [words.row_name(row.part, row.row), *(row.cells.get(n, "–") or missing for n in columns)]
        for row in rows
    ]
    header: list[Words] = [say("Example"), *columns]
    return Table("n" + "d" * len(columns), header, cells, sets=len(examples[0][:3]))


def _coverage(audit: Audit) -> Fold:
    limited = {limit.check for limit in (*audit.skipped, *audit.sampled)}
    by_extent: dict[Words, list[str]] = {
        say("Ran in full."): [check for check in audit.checks if check not in limited]
    }
    for extent, limits in ((say("Sampled:"), audit.sampled), (say("Skipped:"), audit.skipped)):
        for limit in limits:
            by_extent.setdefault(words.sentences(extent, limit.reason), []).append(limit.check)
    rows = [[words.terms(checks), extent] for extent, checks in by_extent.items() if checks]
    return Fold(say("How far the checks went"), [Table("ll", [say("Checks"), say("Extent")], rows)])
