"""The scores in full: the winner's and users' own models' in validation, and the test's."""

from heldout.display import Heading
from heldout.phrases import say
from heldout.report import words
from heldout.report.document import Block, Hint, Section, Text
from heldout.report.record import Sitting, StudyRecord
from heldout.report.sections import rivals, scores
from heldout.report.sections.training import training_blocks
from heldout.scoring.results import Estimate
from heldout.selection.results import Selection

_MOST_OUTSIDE_CURVES = 4


def validation_section(selection: Selection) -> Section:
    score = selection.score
    lead = say(
        "The winner's predictions for {rows} held-out rows. These rows chose it, so the figures "
        "are somewhat too good, and are not test scores.",
        rows=score.rows,
    )
    turns = say("They include training rows, which cross-validation held out in turn.")
    told = words.sentences(lead, turns if selection.folds > 1 else "", scores.interval_unit(score))
    blocks = scores.score_blocks(
        score, "validation", tunable=True, threshold=selection.recipe.threshold
    )
    terms = ["validation", *scores.score_terms(score)]
    return Section("validation", words.part_name("validation"), [Text(told), *blocks], terms)


def outside_section(record: StudyRecord) -> Section | None:
    """Models and training loops of the user's own, on the validation rows."""
    blocks: list[Block] = []
    terms = ["validation"]
    if models := dict(reversed(record.outside_scores.items())):
        name, latest = next(iter(models.items()))
        metric, baseline = latest.headline, latest.baseline[latest.headline].value
        estimates = {n: one.metrics.get(metric, Estimate(None)) for n, one in models.items()}
        lead = say("Scored on the validation rows, the latest first. These are not test scores.")
        blocks += [Text(lead), *rivals.model_blocks(estimates, metric, baseline, "validation")]
        if record.selection is None:
            blocks.append(Heading(say("{model} in full", model=words.quoted(name))))
            blocks += scores.score_blocks(models.pop(name), "validation", tunable=True)
        blocks += rivals.model_folds(models, "validation", tunable=True)
        terms += scores.score_terms(latest)
    if curves := list(record.outside_curves.items())[-_MOST_OUTSIDE_CURVES:]:
        blocks += [block for name, curve in curves for block in training_blocks(name, curve)]
        blocks += words.left_out(curves, len(record.outside_curves))
        terms += ["early-stopping", "learning-rate", "test-phase"]
    return Section("outside", say("Your own models"), blocks, terms) if blocks else None


def sitting_section(sitting: Sitting) -> Section:
    score, colour, title = sitting.score, sitting.counts_as, words.part_name("test")
    lead = say(
        "The scores of {model} on {rows} rows, taken at {at}.",
        model=words.quoted(words.model_name(sitting.model)),
        rows=sitting.rows,
        at=words.moment(sitting.at),
    )
    blocks: list[Block] = [Text(words.sentences(lead, scores.interval_unit(score)))]
    if sitting.standing == "reused":
        title = say("Reused test rows (a mock exam)")
        blocks.append(
            Text(say("These rows had been seen before, so these are validation figures."))
        )
    elif score.curves.tradeoff is not None:
        blocks.append(
            Hint(say("There is no threshold slider here: that would be tuning on the final exam."))
        )
    blocks += scores.score_blocks(score, colour)
    if sitting.comparison is not None:
        blocks.append(Heading(say("Models compared")))
        blocks += rivals.comparison_blocks(sitting.comparison, colour)
    return Section("test", title, blocks, ["test", "standing", *scores.score_terms(score)])
