"""The first screen: the score, whether it can be believed and why, and the next step."""

from collections.abc import Sequence

from msgspec.structs import replace

from heldout.auditing.results import Audit, Finding
from heldout.display import Command, Words
from heldout.phrases import Phrase, number, say
from heldout.report import words
from heldout.report.charts import drawn, scale
from heldout.report.document import Answer, Figure, Reason
from heldout.report.record import ForwardTest, Sitting, StudyRecord
from heldout.report.sections.findings import cost_sentence, is_among
from heldout.report.sections.scores import (
    against_baseline,
    baseline_guess,
    headline_notes,
    interval_unit,
)
from heldout.scoring.results import Estimate, Score
from heldout.selection.results import Selection

MOST_REASONS = 5


def study_answer(record: StudyRecord) -> Answer:
    steps = [Command(step.command, step.purpose) for step in record.next_steps]
    if record.test is not None:
        return _test_answer(record, record.test, steps)
    reasons = [_seal(record), *audit_reasons(record.audit, record.accepted)]
    if record.selection is not None:
        label = say("Validation estimate, not a test score")
        figure, summary = _forecast(record.selection)
    elif record.outside_scores:
        name, score = list(record.outside_scores.items())[-1]
        label, figure = say("Validation score, not a test score"), score_figure(score, "validation")
        latest = say("The model scored last was {model}.", model=words.quoted(name))
        summary = [latest, against_baseline(score)]
    else:
        label, figure = say("No score yet"), None
        summary = [say("The rows have been split, and no model has been scored.")]
    verdict = Reason("caution", say("Not yet: the final exam has not been taken."))
    if any(reason.tone == "bad" for reason in reasons):
        verdict = Reason("bad", say("Not as it stands."))
    return Answer(label, "validation", figure, summary, verdict, reasons, steps)


def score_figure(score: Score, colour: str) -> Figure:
    estimate, baseline = score.metrics[score.headline], score.baseline[score.headline].value
    interval = words.interval(estimate, score.confidence)
    return _figure(score.headline, estimate, interval, baseline, colour)


def audit_reasons(audit: Audit | None, accepted: Sequence[Finding]) -> list[Reason]:
    """What the audit says for and against a score. Accepted findings count against it."""
    reasons = _several([_accepted(finding) for finding in accepted])
    if audit is None:
        unaudited = say("The rows as they now stand have not been audited.")
        return [Reason("caution", unaudited, "leak"), *reasons]
    standing = [finding for finding in audit.findings if not is_among(finding, accepted)]
    reasons += _several([Reason("bad", f.message, f.code) for f in standing if f.blocking])
    if not reasons and not audit.checks:
        reasons.append(Reason("caution", say("None of the audit's checks could run."), "leak"))
    elif not reasons:
        clean = say("The audit found no blocking fault (checks run: {n}).", n=audit.completed)
        reasons.append(Reason("good", clean, "leak"))
    others = [finding for finding in standing if not finding.blocking]
    weighty = [finding for finding in others if finding.caveat or finding.code == "small-test"]
    reasons += _several([Reason("caution", f.caveat or f.message, f.code) for f in weighty])
    if codes := dict.fromkeys(finding.code for finding in others if finding not in weighty):
        noted = say("Also noted, under Findings: {codes}.", codes=words.listed(codes))
        reasons.append(Reason("plain", noted))
    return reasons


def _test_answer(record: StudyRecord, sitting: Sitting, steps: list[Command]) -> Answer:
    label, reason = _standing(sitting)
    reasons = [reason, *_sitting_reasons(record, sitting)]
    if any(_has_fallen(test) for test in record.forward if test.model == sitting.model):
        fallen = say("Since the test, the model has done worse on new rows.")
        reasons.append(Reason("caution", fallen, "forward"))
    if record.winner_tested and record.selection and record.selection.winner == "baseline":
        constant = say("No model beat the baseline, so this is the score of a constant guess.")
        reasons.insert(0, Reason("caution", constant))
    reasons.append(Reason("plain", interval_unit(sitting.score), "interval"))
    summary: list[Words] = [against_baseline(sitting.score)]
    if sitting.earlier_fit:
        label = say("{name} ({detail})", name=label, detail=say("earlier fit"))
        summary.append(
            say(
                "This is the score of an earlier fit. The model has since been refitted on all "
                "rows, and that fit has had no test."
            )
        )
    if record.selection is not None and not record.winner_tested:
        other = say(
            "This is the score of {model}. It does not hold for the winner of the latest search.",
            model=words.quoted(sitting.model),
        )
        reasons.append(Reason("caution", other, "test"))
    colour = "validation" if sitting.standing == "reused" else "test"
    figure = score_figure(sitting.score, colour)
    return Answer(label, colour, figure, summary, _verdict(sitting, reasons), reasons, steps)


def _verdict(sitting: Sitting, reasons: Sequence[Reason]) -> Reason:
    tones = {reason.tone for reason in reasons}
    if sitting.standing == "reused":
        return Reason("bad", say("Not as a test score."))
    if "bad" in tones:
        return Reason("bad", say("Not as it stands."))
    if sitting.accepted:
        return Reason("caution", say("Only if the accepted findings are harmless."))
    if "caution" in tones:
        return Reason("caution", say("Yes, with reservations."))
    return Reason("good", say("Yes, for new rows like these."))


def _has_fallen(test: ForwardTest) -> bool:
    """Over all its forward rows, or in the latest period that has labels."""
    latest = [period.below_test for period in test.periods if period.labelled][-1:]
    return test.below_test or any(latest)


def _standing(sitting: Sitting) -> tuple[Phrase, Reason]:
    if sitting.standing == "reused":
        text = say("Some of these test rows had been scored or revealed before.")
        return say("Validation figure: reused test rows"), Reason("bad", text, "standing")
    if sitting.standing == "redrawn":
        text = say("After a new split, some test rows had served models that were then discarded.")
        return say("Test score, redrawn"), Reason("caution", text, "standing")
    text = say(
        "The {rows} test rows were sealed until this score, and steered no choice.",
        rows=sitting.rows,
    )
    return say("Test score, fresh"), Reason("good", text, "standing")


def _sitting_reasons(record: StudyRecord, sitting: Sitting) -> list[Reason]:
    # No test is taken unaudited, so rows that came later cast no doubt on this one.
    if record.audit is not None or sitting.accepted:
        reasons = audit_reasons(record.audit or Audit(), sitting.accepted)
    else:
        reasons = [
            Reason("good", say("The audit before the test found no blocking fault."), "leak")
        ]
    if notes := headline_notes(sitting.score):
        # The score's own cautions take the place of the audit's forecast of them.
        reasons = [reason for reason in reasons if reason.term != "small-test"]
    told = {str(reason.text) for reason in reasons}
    doubts = [doubt for doubt in (*sitting.caveats, *notes) if str(doubt) not in told]
    return reasons + _several([Reason("caution", doubt) for doubt in doubts])


def _seal(record: StudyRecord) -> Reason:
    if record.spent is not None:
        return Reason("bad", record.spent, "seal")
    test = record.parts.get("test")
    if test is None or not test.rows:
        return Reason("caution", say("The study has no test rows now."), "test")
    return Reason("good", say("The {rows} test rows are still sealed.", rows=test.rows), "seal")


def _forecast(selection: Selection) -> tuple[Figure, list[Words]]:
    """The corrected score, inside the plain score's interval, which allows for the search."""
    metric, plain = selection.metric, selection.validation
    estimate, told = plain, None
    if selection.looks > 1 and selection.corrected is not None:
        estimate = replace(plain, value=selection.corrected)
        told = say(
            "Corrected for the luck of being the best of {looks}; uncorrected, it is {score}.",
            looks=selection.looks,
            score=words.value(plain.value),
        )
    elif selection.looks > 1:
        told = say("It is not corrected for the luck of having been picked.")
    doubt = None
    if "no-better-than-baseline" in selection.diagnosis:
        doubt = say("The model cannot be shown to beat the baseline.")
    interval = words.interval(plain, 0.95)
    if selection.looks > 1 and plain.low is not None:
        interval = say("interval, widened for the search: {span}", span=words.span(plain))
    baseline = selection.score.baseline.get(metric, Estimate(None)).value
    summary = words.sentences(told, doubt, baseline_guess(selection.score))
    return _figure(metric, estimate, interval, baseline, "validation"), [summary]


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


def _accepted(finding: Finding) -> Reason:
    told = say("Accepted: {finding}", finding=finding.message)
    priced = finding.cost is not None and number(finding.cost.without) in finding.message
    cost = None if priced else cost_sentence(finding.cost)
    return Reason("caution", words.sentences(told, cost), finding.code)


def _several(reasons: list[Reason]) -> list[Reason]:
    if len(reasons) <= MOST_REASONS:
        return reasons
    more = say("And {count} more of the kind.", count=len(reasons) - MOST_REASONS)
    return [*reasons[:MOST_REASONS], Reason(reasons[-1].tone, more)]
