"""The first screen: the score beside its baseline, whether it can be believed, and what is next."""

from msgspec.structs import replace

from heldout.auditing.results import Audit
from heldout.display import Command, Words
from heldout.phrases import Phrase, say
from heldout.report import words
from heldout.report.charts import drawn, scale
from heldout.report.document import Answer, Figure
from heldout.report.record import Sitting, StudyRecord
from heldout.report.sections import belief
from heldout.report.sections.scores import baseline_guess
from heldout.scoring.results import Comparison, Difference, Estimate, Score
from heldout.selection.results import Selection

_MOST_RIVALS = 3
_TEST_LABELS = {
    "fresh": say("Test score, fresh"),
    "redrawn": say("Test score, redrawn"),
    "reused": say("Validation figure: reused test rows"),
}


def of_study(record: StudyRecord) -> Answer:
    answer = _tested(record, record.test) if record.test else _untested(record)
    return replace(answer, steps=[Command(one.command, one.purpose) for one in record.next_steps])


def of_audit(audit: Audit) -> Answer:
    found = say(
        "Findings: {findings}, of which blocking: {blocking}.",
        findings=len(audit.findings),
        blocking=len(audit.blocking),
    )
    limit = say(
        "An audit reads the rows alone. It cannot know whether the test rows steered a choice."
    )
    return Answer(say("Audit"), "plain", None, [found, limit], belief.in_split(audit))


def of_score(label: Words, score: Score) -> Answer:
    figure, summary = _headline(score, "train"), _against_baseline(score)
    return Answer(label, "train", figure, summary, belief.in_predictions(score))


def of_comparison(comparison: Comparison) -> Answer:
    name, score = next(iter(comparison.scores.items()))
    answer = of_score(name, score)
    pairs = [pair for pair in comparison.differences if pair.first == name][:_MOST_RIVALS]
    return replace(answer, summary=[*map(_against_rival, pairs), *answer.summary])


def _untested(record: StudyRecord) -> Answer:
    if record.selection is not None:
        label = say("Validation estimate, not a test score")
        figure, summary = _forecast(record.selection), _forecast_summary(record.selection)
    elif record.outside_scores:
        name, score = list(record.outside_scores.items())[-1]
        label, figure = say("Validation score, not a test score"), _headline(score, "validation")
        latest = say("The model scored last was {model}.", model=words.quoted(name))
        summary = [latest, *_against_baseline(score)]
    else:
        label, figure = say("No score yet"), None
        summary = [say("The rows have been split, and no model has been scored.")]
    return Answer(label, "validation", figure, summary, belief.before_test(record))


def _tested(record: StudyRecord, sitting: Sitting) -> Answer:
    label, summary = _TEST_LABELS[sitting.standing], _against_baseline(sitting.score)
    if record.selection is not None and record.winner_tested:
        summary += _chosen_by(record.selection, sitting.score)
    if record.refitted_since_test:
        label = words.detailed(label, say("earlier fit"))
        summary.append(say("The model has since been refitted, and that fit has had no test."))
    figure = _headline(sitting.score, sitting.counts_as)
    return Answer(label, sitting.counts_as, figure, summary, belief.in_test(record, sitting))


def _chosen_by(selection: Selection, score: Score) -> list[Phrase]:
    """The search and the ledger speak of another metric than the headline, so both are given."""
    if selection.metric == score.headline or selection.metric not in score.metrics:
        return []
    told = say(
        "The model was chosen by {metric}: {validation} in validation, and {test} here.",
        metric=words.metric_name(selection.metric),
        validation=words.value(selection.validation.value),
        test=words.value(score.metrics[selection.metric].value),
    )
    return [told]


def _against_baseline(score: Score) -> list[Phrase]:
    """The verdict of the paired comparison with a constant guess."""
    verdict = {
        "better": say(
            "On the same rows, the model beats the baseline by more than chance explains."
        ),
        "worse": say("The model is worse than the baseline."),
        "no-better": say("The model cannot be shown to beat the baseline."),
    }[score.verdict]
    estimate, baseline = score.metrics[score.headline], score.baseline[score.headline].value
    overlap = say("The interval reaches the baseline only because the two rise and fall together.")
    puzzling = score.verdict == "better" and _holds(estimate, baseline)
    return [verdict, *[overlap] * puzzling, baseline_guess(score, score.headline)]


def _holds(interval: Estimate, value: float | None) -> bool:
    low, high = interval.low, interval.high
    return low is not None and high is not None and value is not None and low <= value <= high


def _against_rival(pair: Difference) -> Phrase:
    rival = words.quoted(pair.second)
    return {
        "better": say("It is better than {rival}.", rival=rival),
        "worse": say("It is worse than {rival}.", rival=rival),
        "no-better": say("These rows cannot tell it from {rival}.", rival=rival),
    }[pair.verdict]


def _forecast(selection: Selection) -> Figure:
    """The corrected score, inside the plain score's interval, which allows for the search."""
    estimate = selection.validation
    interval = words.interval(estimate, 0.95)
    if selection.looks > 1 and estimate.low is not None:
        interval = say("{interval}, widened for the search", interval=interval)
    if selection.looks > 1 and selection.corrected is not None:
        estimate = replace(estimate, value=selection.corrected)
    baseline = selection.score.baseline.get(selection.metric, Estimate(None))
    return _figure(selection.metric, estimate, interval, baseline.value, "validation")


def _forecast_summary(selection: Selection) -> list[Phrase]:
    told = []
    if selection.looks > 1 and selection.corrected is not None:
        told.append(
            say(
                "Corrected for the luck of being the best of {looks}; uncorrected, it is {score}.",
                looks=selection.looks,
                score=words.value(selection.validation.value),
            )
        )
    elif selection.looks > 1:
        told.append(say("It is not corrected for the luck of having been picked."))
    if "no-better-than-baseline" in selection.diagnosis:
        told.append(say("The model cannot be shown to beat the baseline."))
    return [*told, baseline_guess(selection.score, selection.metric)]


def _headline(score: Score, colour: str) -> Figure:
    estimate, baseline = score.metrics[score.headline], score.baseline[score.headline].value
    interval = words.interval(estimate, score.confidence)
    return _figure(score.headline, estimate, interval, baseline, colour)


def _figure(
    metric: str, estimate: Estimate, interval: Words, baseline: float | None, colour: str
) -> Figure:
    return Figure(
        metric=words.metric_name(metric),
        direction=words.direction(metric),
        value=words.value(estimate.value),
        interval=interval,
        baseline=say("baseline {score}", score=words.value(baseline)),
        picture=drawn(estimate, scale([estimate], baseline, margin=0.08), colour, baseline),
    )
