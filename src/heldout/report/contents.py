"""Which sections a report has, for a study and for each stand-alone result."""

from heldout.auditing.results import Audit
from heldout.display import Words
from heldout.phrases import Phrase, say
from heldout.report import words
from heldout.report.document import Document, Section
from heldout.report.record import StudyRecord
from heldout.report.sections import answer, exams, rivals, scores
from heldout.report.sections.diagnosis import diagnosis_section
from heldout.report.sections.findings import findings_section
from heldout.report.sections.forward import forward_section
from heldout.report.sections.history import history_section
from heldout.report.sections.methods import methods_section
from heldout.report.sections.parts import parts_section
from heldout.report.sections.search import search_section
from heldout.scoring.results import Comparison, Score
from heldout.tables.target import Target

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
        search_section(selection) if selection else None,
        diagnosis_section(explanation) if explanation else None,
        exams.validation_section(selection) if selection else None,
        exams.outside_section(record),
        exams.sitting_section(sitting) if sitting else None,
        forward_section(record.forward) if record.forward else None,
        history_section(record),
        methods_section(record),
    ]
    subtitle: Words = say("{rows} rows.", rows=sum(record.sizes.values()))
    if target is not None:
        aim = say("The target is {target}.", target=words.quoted(target.name))
        subtitle = words.sentences(subtitle, aim, _task(target))
    title = record.name.removesuffix(".study")
    return Document(title, subtitle, answer.of_study(record), list(filter(None, sections)))


def _audit(audit: Audit) -> Document:
    title, subtitle = say("Audit of a split"), say("Could a score on this split be believed?")
    return Document(title, subtitle, answer.of_audit(audit), [findings_section(audit)])


def _score(score: Score) -> Document:
    blocks = scores.score_blocks(score, "train")
    section = Section("score", say("The score in full"), blocks, scores.score_terms(score))
    return Document(say("Score"), _scored(score), answer.of_score(say("Score"), score), [section])


def _comparison(comparison: Comparison) -> Document:
    title, first = say("Models compared"), next(iter(comparison.scores.values()))
    blocks = rivals.comparison_blocks(comparison, "train")
    blocks += rivals.model_folds(comparison.scores, "train")
    section = Section("comparison", title, blocks, scores.score_terms(first))
    return Document(title, _scored(first), answer.of_comparison(comparison), [section])


def _scored(score: Score) -> Words:
    return words.sentences(say("{rows} rows.", rows=score.rows), _task(score))


def _task(of: Target | Score) -> Phrase:
    if of.positive is not None:
        return say("Two classes; the positive one is {name}.", name=words.quoted(of.positive))
    return say("{count} classes.", count=len(of.classes)) if of.classes else say("Regression.")
