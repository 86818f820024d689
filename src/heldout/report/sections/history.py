"""The study through time: its test, its forward scores, its models and its ledger."""

from collections.abc import Sequence

from heldout.display import Heading
from heldout.phrases import Phrase, say
from heldout.report import words
from heldout.report.charts import axis, named_axis, path, plot
from heldout.report.document import (
    Block,
    Cell,
    Event,
    Events,
    Fold,
    Noted,
    Plot,
    Plots,
    Reason,
    Section,
    Series,
    Table,
    Text,
)
from heldout.report.record import ForwardTest, LogLine, ModelScores, Sitting, StudyRecord
from heldout.report.sections.scores import (
    comparison_blocks,
    interval_unit,
    score_blocks,
    score_terms,
)
from heldout.scoring.results import Estimate

MOST_FORWARD_MODELS = 4
MOST_PERIODS = 60
MOST_MODELS = 30
MOST_EVENTS = 300
_OPEN_EVENTS = 20
_MOST_SITTINGS = 6


def sitting_section(sitting: Sitting) -> Section:
    reused = sitting.standing == "reused"
    colour = "validation" if reused else "test"
    lead = say(
        "The scores of {model} on {rows} rows, taken at {at}.",
        model=words.quoted(sitting.model),
        rows=sitting.rows,
        at=words.moment(sitting.at),
    )
    if reused:
        remark = say("These rows had been seen before, so these are validation figures.")
    else:
        remark = say("There is no threshold slider here: that would be tuning on the final exam.")
    has_remark = reused or sitting.score.curves.tradeoff is not None
    blocks: list[Block] = [
        Text(words.sentences(lead, interval_unit(sitting.score), remark if has_remark else None)),
        *score_blocks(sitting.score, colour),
    ]
    if sitting.comparison is not None:
        blocks += [Heading(say("Models compared")), *comparison_blocks(sitting.comparison, colour)]
    title = say("Reused test rows (a mock exam)") if reused else words.part_name("test")
    return Section("test", title, blocks, ["test", "standing", *score_terms(sitting.score)])


def forward_section(tests: Sequence[ForwardTest]) -> Section:
    shown = tests[-MOST_FORWARD_MODELS:]
    blocks = [block for test in reversed(shown) for block in _forward_blocks(test)]
    blocks += words.left_out(shown, len(tests))
    return Section("forward", say("Forward scores"), blocks, ["forward", "shift"])


def history_section(record: StudyRecord) -> Section:
    blocks: list[Block] = []
    models = record.history[-MOST_MODELS:]
    if len(models) > 1 or any(len(model.tests) > 1 for model in models):
        header = [say("Model"), words.part_name("validation"), words.part_name("test")]
        table = Table("lrr", header, [row for model in models for row in _model_rows(model)])
        blocks += [table, *words.left_out(models, len(record.history)), Heading(say("The ledger"))]
    log = record.log[-MOST_EVENTS:]
    if earlier := log[:-_OPEN_EVENTS]:
        older = [*words.left_out(log, len(record.log)), _events(earlier)]
        blocks.append(Fold(say("Earlier steps"), older, printed=False))
    return Section("history", say("History"), [*blocks, _events(log[-_OPEN_EVENTS:])], ["seal"])


def _forward_blocks(test: ForwardTest) -> list[Block]:
    overall = test.metrics.get(test.metric)
    lead = say(
        "Predictions by {model}, logged before their labels existed: {predicted}. Labels have "
        "since come for {labelled} of them ({share}).",
        model=words.quoted(test.model),
        predicted=test.predicted,
        labelled=test.labelled,
        share=words.percent(test.share_labelled),
    )
    if overall is None:
        return [Text(lead)]
    blocks: list[Block] = [Text(lead)]
    if test.below_test:
        blocks.append(Reason("caution", say("The forward score is worse than the test score.")))
    periods = test.periods[-MOST_PERIODS:]
    if len(periods) > 1:
        blocks.append(Plots([_forward_plot(test)], wide=True))
    header = [say("Period"), say("Predicted"), say("Labelled"), words.metric_name(test.metric)]
    whole: list[Cell] = [say("All"), words.count(test.predicted), words.count(test.labelled)]
    rows: list[list[Cell]] = [
        [
            Noted(period.name, say("worse than the test") if period.below_test else ""),
            words.count(period.predicted),
            words.count(period.labelled),
            words.with_interval(period.metrics.get(test.metric)),
        ]
        for period in periods
    ]
    table = Table("lrrr", header, [[*whole, words.with_interval(overall)], *rows], marked=0)
    return [*blocks, table, *words.left_out(periods, len(test.periods))]


def _forward_plot(test: ForwardTest) -> Plot:
    periods = test.periods[-MOST_PERIODS:]
    estimates = [period.metrics.get(test.metric, Estimate(None)) for period in periods]
    points = path(range(len(periods)), (estimate.value for estimate in estimates))
    whiskers = [
        (at, end)
        for at, estimate in enumerate(estimates)
        if estimate.low is not None and estimate.high is not None
        for end in (estimate.low, estimate.high)
    ]
    x = named_axis("", [period.name for period in periods], margin=0.5)

    def across(estimate: Estimate | None) -> list[tuple[float, float]]:
        return path((x.low, x.high), [estimate.value] * 2) if estimate else []

    series = [
        Series("guide", "plain", across(test.baseline.get(test.metric)), say("Baseline")),
        Series("dashes", "test", across(test.test), words.part_name("test")),
        Series("whiskers", "forward", whiskers),
        Series("line", "forward", points, words.part_name("forward")),
        Series("dots", "forward", points),
    ]
    y = axis(words.metric_name(test.metric), (y for one in series for _, y in one.points))
    return plot(say("Scores over time"), x, y, series, caption=words.direction(test.metric))


def _model_rows(model: ModelScores) -> list[list[Cell]]:
    sittings = list(zip(model.tests, model.standings, strict=True))[-_MOST_SITTINGS:]
    moved = say("validation and test moved apart") if model.improved_together is False else None
    about = words.listed(filter(None, [words.metric_name(model.metric), moved]))
    rows: list[list[Cell]] = [
        [Noted(model.model, about, below=True), words.with_interval(model.validation), "–"]
    ]
    for estimate, standing in sittings:
        cell = words.with_interval(estimate)
        if standing == "fresh" and rows[0][2] == "–":
            rows[0][2] = cell
        else:
            columns: list[Cell] = [cell, "–"] if standing == "reused" else ["–", cell]
            rows.append([Noted("", _sitting_name(standing)), *columns])
    if model.pooled is not None and len(sittings) > 1:
        rows.append([Noted("", say("all tests pooled")), "–", words.with_interval(model.pooled)])
    return rows


def _sitting_name(standing: str) -> Phrase:
    if standing == "reused":
        return say("on reused test rows")
    return say("on redrawn test rows") if standing == "redrawn" else say("on fresh test rows")


def _events(lines: Sequence[LogLine]) -> Events:
    def event(line: LogLine) -> Event:
        colour = "test" if line.event in ("test", "reveal") else "plain"
        return Event(words.moment(line.at), f"{line.line}. {line.event}", line.text, colour)

    return Events(list(map(event, lines)))
