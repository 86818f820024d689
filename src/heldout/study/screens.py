"""The pieces that the study's results are shown in."""

from collections.abc import Mapping, Sequence
from datetime import datetime

from heldout.auditing.results import Finding
from heldout.display import Block, Grid, Heading, Line
from heldout.errors import listed
from heldout.phrases import Phrase
from heldout.report.record import ForwardTest, ModelScores, PartSummary, Sitting
from heldout.scoring.catalogue import display_name
from heldout.tables.roles import Task

_PURPOSES = {
    "train": "fits the model",
    "train_dev": "held out of the training source",
    "validation": "chooses the model",
    "test": "scored once, at the end",
    "purged": "left out: would join two parts",
    "pending": "no label yet",
    "forward": "labelled late; waits to be moved",
}
_STANDINGS = {
    "fresh": "Standing: fresh. These rows had no say in any choice.",
    "redrawn": "Standing: redrawn. Models since discarded used some of these rows, so what you "
    "learnt from them may flatter this score.",
    "reused": "Standing: reused. These rows were spent before: do not report this as a test score.",
}


def time_text(time: datetime | float) -> str:
    if isinstance(time, datetime):
        return time.isoformat(" ", "seconds").removesuffix(" 00:00:00")
    return f"{time:.12g}"


def task_line(
    target: str | None, task: Task | None, positive: str | None, classes: Sequence[str]
) -> Line:
    if task is None:
        return Line("No target: the rows are split, and nothing is predicted.")
    kind = {
        "binary": f"binary classification, positive class {positive!r}",
        "multiclass": f"multiclass classification, {len(classes):,} classes",
        "regression": "regression",
    }
    return Line(f"Target {target!r}: {kind[task]}.")


def parts_line(parts: Mapping[str, int]) -> Line:
    sizes = [f"{name} {parts[name]:,}" for name in _PURPOSES if parts.get(name)]
    return Line(f"Rows: {', '.join(sizes)}.")


def parts_grid(details: Mapping[str, PartSummary], positive: str | None) -> Grid:
    total = sum(part.rows for part in details.values())
    names = [name for name in _PURPOSES if name in details]
    parts = [details[name] for name in names]
    columns = {
        "part": names,
        "rows": [f"{part.rows:,}" for part in parts],
        "share": [f"{part.rows / total:.0%}" for part in parts],
        "positive": [
            f"{part.classes.get(positive, 0) / part.rows:.1%}"
            if positive and part.classes.keys() & parts[0].classes.keys()
            else ""
            for part in parts
        ],
        "groups": [f"{part.groups:,}" if part.groups else "" for part in parts],
        "period": [f"{part.first} to {part.last}" if part.first else "" for part in parts],
        "job": [_PURPOSES[name] for name in names],
    }
    shown = {title: cells for title, cells in columns.items() if any(cells)}
    return Grid(list(shown), list(zip(*shown.values(), strict=True)))


def files_blocks(files: Sequence[str]) -> list[Block]:
    return [Heading("Written"), *map(Line, files)] if files else []


def finding_blocks(findings: Sequence[Finding]) -> list[Block]:
    return [block for finding in findings for block in finding.blocks()]


def audit_summary(findings: Sequence[Finding] | None) -> list[Block]:
    """Blocking findings in full, questions in a line, and the rest by name."""
    if findings is None:
        return [Heading("Audit: not run on these rows yet")]
    if blocking := [finding for finding in findings if finding.blocking]:
        return [Heading("Audit: the test is blocked"), *finding_blocks(blocking)]
    questions = [Line(f"{one.code}: {one.message}") for one in findings if one.question]
    others = ", ".join(dict.fromkeys(one.code for one in findings if not one.question))
    noted = [Line(f"Also noted: {others}. `heldout audit` has the details.")] if others else []
    return [
        Heading(f"Audit: {'nothing blocks' if findings else 'no leak found'}"),
        *questions,
        *noted,
    ]


def sitting_blocks(test: Sitting, brief: bool) -> list[Block]:
    title = "Validation figure" if test.standing == "reused" else "Test score"
    blocks: list[Block] = [Heading(f"{title} of {test.model}, on {test.rows:,} test rows")]
    if test.earlier_fit:
        blocks.append(
            Line(
                "This is the estimate of the earlier fit. The model has since been refitted on "
                "all rows, which leaves none to test it on until new data arrive."
            )
        )
    score = test.score.summary_blocks() if brief else test.score.blocks()
    blocks += score[1:] if isinstance(score[0], Heading) else score
    blocks.append(Line(_STANDINGS[test.standing]))
    for finding in test.accepted:
        about = f" ({listed(finding.columns)})" if finding.columns else ""
        blocks.append(Line(f"Accepted leak: {finding.code}{about}. {finding.caveat or ''}"))
    blocks += [Line(f"Open question: {caveat}") for caveat in test.caveats]
    verdicts = test.explanation.verdicts if test.explanation else ()
    blocks += [Line(f"{v.message} {v.next_step}") for v in verdicts if v.code == "over-tuning"]
    return blocks + (test.comparison.blocks() if test.comparison else [])


def test_state(test: Sitting | None, spent: Phrase | None, parts: Mapping[str, int]) -> list[Block]:
    blocks = sitting_blocks(test, brief=True) if test else [Heading("Test: not taken")]
    if spent:
        return [*blocks, Line(spent)]
    return [*blocks, Line("Unspent test rows are sealed." if parts["test"] else "No test rows.")]


def due_blocks(due: tuple[str, str] | None) -> list[Block]:
    return [Line(f"Labels of pending rows are due from {due[0]} to {due[1]}.")] if due else []


def forward_blocks(forward: Sequence[ForwardTest]) -> list[Block]:
    return [block for one in forward for block in _forward(one)]


def _forward(test: ForwardTest) -> list[Block]:
    counts = f"{test.labelled:,} of {test.predicted:,} logged predictions have their label"
    blocks: list[Block] = [Heading(f"Forward test of {test.model}"), Line(f"{counts}.")]
    if not test.labelled:
        return blocks
    name = display_name(test.metric)
    rows = [
        [
            period.name,
            f"{period.labelled:,} ({period.labelled / period.predicted:.0%})",
            str(period.metrics.get(test.metric, "")),
            "below the test" if period.below_test else "",
        ]
        for period in test.periods
    ]
    overall = f"{test.labelled:,} ({test.share_labelled:.0%})"
    rows = rows * (len(rows) > 1) + [["all", overall, str(test.metrics[test.metric]), ""]]
    rows += [["test rows", "", str(test.test), ""]] if test.test else []
    blocks.append(Grid(["period", "labelled", f"{name} (95% interval)", ""], rows))
    if test.below_test:
        worse = f"The {name} is worse than the test's interval allows"
        blocks.append(Line(f"{worse}: new rows may have drifted, or be prepared differently."))
    return blocks


def history_blocks(history: Sequence[ModelScores]) -> list[Block]:
    if len(history) < 2 and not any(model.pooled for model in history):
        return []
    trends = {None: "", True: "moved together", False: "moved apart"}
    rows = []
    for model in history:
        tests = [
            str(test) + ("" if standing == "fresh" else f" {standing}")
            for test, standing in zip(model.tests, model.standings, strict=True)
        ] + ([f"{model.pooled} pooled"] if model.pooled else [])
        about = [model.model, display_name(model.metric), str(model.validation or "")]
        rows.append([*about, *(tests[:1] or [""]), trends[model.improved_together]])
        rows += [["", "", "", test, ""] for test in tests[1:]]
    return [Heading("History"), Grid(["model", "metric", "validation", "test", ""], rows)]
