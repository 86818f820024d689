"""Which sections a report has, for a study and for each stand-alone result."""

from heldout.auditing.results import Audit
from heldout.display import Words
from heldout.phrases import say
from heldout.report import words
from heldout.report.document import Answer, Document, Reason, Section
from heldout.report.record import StudyRecord
from heldout.report.sections import history, scores, search
from heldout.report.sections.answer import audit_reasons, score_figure, study_answer
from heldout.report.sections.diagnosis import diagnosis_section
from heldout.report.sections.findings import findings_section
from heldout.report.sections.methods import methods_section
from heldout.report.sections.parts import parts_section
from heldout.scoring.results import Comparison, Score

Subject = StudyRecord | Audit | Score | Comparison


def document_of(subject: Subject) -> Document:
    match subject:
        case StudyRecord():
            return _study(subject)
        case Audit():
            return _audit(subject)
        case Score():
            return _score(subject)
        case Comparison():
            return _comparison(subject)


def _study(record: StudyRecord) -> Document:
    selection, sitting, target = record.selection, record.test, record.target
    explanation = selection.explanation if selection else None
    if sitting and record.winner_tested and sitting.standing != "reused":
        explanation = sitting.explanation or explanation
    sections = [
        parts_section(record),
        findings_section(record.audit, record.accepted, record.images),
        search.search_section(selection) if selection else None,
        diagnosis_section(explanation) if explanation else None,
        search.validation_section(selection) if selection else None,
        search.outside_section(record),
        history.sitting_section(sitting) if sitting else None,
        history.forward_section(record.forward) if record.forward else None,
        history.history_section(record),
        methods_section(record),
    ]
    subtitle: Words = say("{rows} rows.", rows=sum(part.rows for part in record.parts.values()))
    if target is not None:
        aim = say("The target is {target}.", target=words.quoted(target.name))
        subtitle = words.sentences(subtitle, aim, _task(target.classes, target.positive))
    title = record.name.removesuffix(".study")
    return Document(title, subtitle, study_answer(record), list(filter(None, sections)))


def _audit(audit: Audit) -> Document:
    reasons = audit_reasons(audit, ())
    verdict = Reason("good", say("The checks found nothing against it."))
    if audit.blocking:
        verdict = Reason("bad", say("Not as it stands."))
    elif audit.findings or not audit.checks:
        verdict = Reason("caution", say("Nothing blocks it, but read on."))
    summary = [
        say(
            "Findings: {findings}, of which blocking: {blocking}.",
            findings=len(audit.findings),
            blocking=len(audit.blocking),
        ),
        say(
            "An audit reads the rows alone. It cannot know whether the test rows steered a choice."
        ),
    ]
    answer = Answer(say("Audit"), "plain", None, summary, verdict, reasons)
    subtitle = say("Could a score on this split be believed?")
    return Document(say("Audit of a split"), subtitle, answer, [findings_section(audit)])


def _score(score: Score) -> Document:
    blocks = scores.score_blocks(score, "train")
    section = Section("score", say("The score in full"), blocks, scores.score_terms(score))
    return Document(say("Score"), _scored(score), _outside_answer(say("Score"), score), [section])


def _comparison(comparison: Comparison) -> Document:
    name, first = next(iter(comparison.scores.items()))
    blocks = scores.comparison_blocks(comparison, "train")
    blocks += scores.model_folds(comparison.scores, "train")
    section = Section("comparison", say("Models compared"), blocks, scores.score_terms(first))
    return Document(say("Models compared"), _scored(first), _outside_answer(name, first), [section])


def _outside_answer(label: Words, score: Score) -> Answer:
    """Outside a study nothing is known of the rows' past, so nothing is vouched for."""
    verdict = Reason("plain", say("Only if these rows were held out."))
    unknown = say(
        "heldout saw only the predictions. If these rows trained the model or steered a choice, "
        "the score is too good."
    )
    reasons = [Reason("plain", unknown, "parts"), Reason("plain", scores.interval_unit(score))]
    reasons += [Reason("caution", note) for note in scores.headline_notes(score)]
    summary = [scores.against_baseline(score)]
    return Answer(label, "train", score_figure(score, "train"), summary, verdict, reasons)


def _scored(score: Score) -> Words:
    rows = say("{rows} rows.", rows=score.rows)
    return words.sentences(rows, _task(score.classes, score.positive))


def _task(classes: tuple[str, ...], positive: str | None) -> Words:
    if positive is not None:
        return say("Two classes; the positive one is {name}.", name=words.quoted(positive))
    return say("{count} classes.", count=len(classes)) if classes else say("Regression.")
