"""Whether a score can be believed, and the reasons for and against."""

from collections.abc import Sequence

from heldout.auditing.results import Audit, Finding
from heldout.phrases import number, say
from heldout.report import words
from heldout.report.document import Belief, Reason
from heldout.report.record import ForwardTest, Sitting, StudyRecord
from heldout.report.sections.findings import UNAUDITED, is_among
from heldout.report.sections.scores import headline_notes, interval_unit
from heldout.scoring.results import Score

_MOST_OF_A_KIND = 5
_BLOCKED = say("Not as it stands.")


def in_split(audit: Audit) -> Belief:
    reasons = _from_audit(audit, ())
    if audit.blocking:
        return Belief("bad", _BLOCKED, reasons)
    if audit.findings or not audit.checks:
        return Belief("caution", say("Nothing blocks it, but read on."), reasons)
    return Belief("good", say("The checks found nothing against it."), reasons)


def in_predictions(score: Score) -> Belief:
    """Outside a study nothing is known of the rows' past, so nothing is vouched for."""
    unknown = say(
        "heldout saw only the predictions. If these rows trained the model or steered a choice, "
        "the score is too good."
    )
    reasons = [
        Reason("plain", unknown, "parts"),
        *_few_of([Reason("caution", note) for note in headline_notes(score)]),
        Reason("plain", interval_unit(score), "interval"),
    ]
    return Belief("plain", say("Only if these rows were held out."), reasons)


def before_test(record: StudyRecord) -> Belief:
    reasons = [_seal(record), *_from_audit(record.audit, record.accepted)]
    if any(reason.tone == "bad" for reason in reasons):
        return Belief("bad", _BLOCKED, reasons)
    return Belief("caution", say("Not yet: the final exam has not been taken."), reasons)


def in_test(record: StudyRecord, sitting: Sitting) -> Belief:
    reasons = [
        _standing(sitting),
        *_from_model(record, sitting),
        *_from_rows(record.audit, sitting),
        Reason("plain", interval_unit(sitting.score), "interval"),
    ]
    reasons.sort(key=lambda reason: reason.tone == "plain")
    tones = {reason.tone for reason in reasons}
    if sitting.standing == "reused":
        return Belief("bad", say("Not as a test score."), reasons)
    if "bad" in tones:
        return Belief("bad", _BLOCKED, reasons)
    if sitting.accepted:
        return Belief("caution", say("Only if the accepted findings are harmless."), reasons)
    if "caution" in tones:
        return Belief("caution", say("Yes, with reservations."), reasons)
    return Belief("good", say("Yes, for new rows like these."), reasons)


def _seal(record: StudyRecord) -> Reason:
    if record.spent is not None:
        return Reason("bad", record.spent, "seal")
    if rows := record.sizes.get("test"):
        return Reason("good", say("The {rows} test rows are still sealed.", rows=rows), "seal")
    return Reason("caution", say("The study has no test rows now."), "test")


def _standing(sitting: Sitting) -> Reason:
    if sitting.standing == "reused":
        text = say("Some of these test rows had been scored or revealed before.")
        return Reason("bad", text, "standing")
    if sitting.standing == "redrawn":
        text = say("After a new split, some test rows had served models that were then discarded.")
        return Reason("caution", text, "standing")
    text = say(
        "The {rows} test rows were sealed until this score, and steered no choice.",
        rows=sitting.rows,
    )
    return Reason("good", text, "standing")


def _from_model(record: StudyRecord, sitting: Sitting) -> list[Reason]:
    reasons = []
    if record.selection and not record.winner_tested:
        other = say(
            "This is the score of {model}. It does not hold for the winner of the latest search.",
            model=words.quoted(words.model_name(sitting.model)),
        )
        reasons.append(Reason("caution", other, "test"))
    elif record.selection and record.selection.winner == "baseline":
        constant = say("No model beat the baseline, so this is the score of a constant guess.")
        reasons.append(Reason("caution", constant, "no-better-than-baseline"))
    if any(_has_fallen(test) for test in record.forward if test.model == sitting.model):
        fallen = say("Since the test, the model has done worse on new rows.")
        reasons.append(Reason("caution", fallen, "forward"))
    return reasons


def _has_fallen(test: ForwardTest) -> bool:
    """Over all its forward rows, or in the latest period that has labels."""
    latest = [period.below_test for period in test.periods if period.labelled][-1:]
    return test.below_test or any(latest)


def _from_rows(audit: Audit | None, sitting: Sitting) -> list[Reason]:
    # No test is taken unaudited, so rows that came later cast no doubt on this one.
    if audit is not None or sitting.accepted:
        reasons = _from_audit(audit or Audit(), sitting.accepted)
    else:
        clean = say("The audit before the test found no blocking fault.")
        reasons = [Reason("good", clean, "leak")]
    notes = headline_notes(sitting.score)
    # The audit only forecast the interval. Now the score's own cautions, or a plain one, stand.
    if any(reason.term == "small-test" for reason in reasons):
        reasons = [reason for reason in reasons if reason.term != "small-test"]
        notes = notes or [say("The test part is small, so quote the interval with the score.")]
    told = {reason.text for reason in reasons}
    doubts = [doubt for doubt in (*sitting.caveats, *notes) if doubt not in told]
    return reasons + _few_of([Reason("caution", doubt) for doubt in doubts])


def _from_audit(audit: Audit | None, accepted: Sequence[Finding]) -> list[Reason]:
    """Accepted findings count against a score too."""
    reasons = _few_of([_accepted(finding) for finding in accepted])
    if audit is None:
        return [Reason("caution", UNAUDITED, "leak"), *reasons]
    standing = [finding for finding in audit.findings if not is_among(finding, accepted)]
    reasons += _few_of([Reason("bad", f.message, f.code) for f in standing if f.blocking])
    if not reasons and not audit.checks:
        reasons.append(Reason("caution", say("None of the audit's checks could run."), "leak"))
    elif not reasons:
        reasons.append(Reason("good", say("The audit found no blocking fault."), "leak"))
    others = [finding for finding in standing if not finding.blocking]
    weighty = [finding for finding in others if finding.caveat or finding.code == "small-test"]
    reasons += _few_of([Reason("caution", f.caveat or f.message, f.code) for f in weighty])
    if codes := dict.fromkeys(finding.code for finding in others if finding not in weighty):
        noted = say("Also noted, under Findings: {codes}.", codes=words.terms(codes))
        reasons.append(Reason("plain", noted))
    return reasons


def _accepted(finding: Finding) -> Reason:
    told = [say("Accepted: {finding}", finding=finding.message)]
    if (cost := finding.cost) and number(cost.without) not in finding.message:
        told.append(
            say(
                "A quick model's {metric} is {with_leak} as it stands, and {without} once mended.",
                metric=words.metric_name(cost.metric),
                with_leak=cost.with_leak,
                without=cost.without,
            )
        )
    return Reason("caution", words.sentences(*told), finding.code)


def _few_of(reasons: list[Reason]) -> list[Reason]:
    if len(reasons) <= _MOST_OF_A_KIND:
        return reasons
    more = say("And {count} more of the kind.", count=len(reasons) - _MOST_OF_A_KIND)
    return [*reasons[:_MOST_OF_A_KIND], Reason(reasons[-1].tone, more)]
