"""Predictions that were logged before their labels existed, scored period by period."""

from collections.abc import Sequence

from heldout.phrases import amount, say
from heldout.report import words
from heldout.report.charts import axis, named_axis, path, plot
from heldout.report.document import Block, Noted, Plot, Plots, Reason, Section, Series, Table, Text
from heldout.report.record import ForwardTest, Period
from heldout.scoring.results import Estimate

_MOST_MODELS = 4
_MOST_PERIODS = 60


def forward_section(tests: Sequence[ForwardTest]) -> Section:
    shown = tests[-_MOST_MODELS:]
    blocks = [block for test in reversed(shown) for block in _model_blocks(test)]
    blocks += words.left_out(shown, len(tests))
    return Section("forward", say("Forward scores"), blocks, ["forward", "shift"])


def _model_blocks(test: ForwardTest) -> list[Block]:
    lead = say(
        "Predictions by {model}, logged before their labels existed: {predicted}. Labels have "
        "since come for {labelled} of them ({share}).",
        model=words.quoted(words.model_name(test.model)),
        predicted=test.predicted,
        labelled=test.labelled,
        share=words.percent(test.share_labelled),
    )
    blocks: list[Block] = [Text(lead)]
    if test.metric not in test.metrics:
        return blocks
    if test.below_test:
        blocks.append(Reason("caution", say("The forward score is worse than the test score.")))
    periods = test.periods[-_MOST_PERIODS:]
    if len(periods) > 1:
        blocks.append(Plots([_plot(test, periods)], wide=True))
    return [*blocks, _table(test, periods), *words.left_out(periods, len(test.periods))]


def _table(test: ForwardTest, periods: Sequence[Period]) -> Table:
    worse = say("worse than the test")
    spans: list[tuple[Noted, ForwardTest | Period]] = [(Noted(say("All")), test)]
    spans += [(Noted(one.name, worse if one.below_test else ""), one) for one in periods]
    rows = [
        (
            name,
            amount(span.predicted),
            amount(span.labelled),
            words.with_interval(span.metrics.get(test.metric)),
        )
        for name, span in spans
    ]
    header = [say("Period"), say("Predictions"), say("Labelled"), words.metric_name(test.metric)]
    return Table("lrrr", header, rows, marked=0)


def _plot(test: ForwardTest, periods: Sequence[Period]) -> Plot:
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
