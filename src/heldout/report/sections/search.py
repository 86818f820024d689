"""How the model was chosen: the leaderboard, and the winner's training."""

from collections.abc import Sequence

from heldout.display import Heading, Words
from heldout.phrases import Phrase, number, say
from heldout.report import words
from heldout.report.charts import Axis, drawn, scale
from heldout.report.document import Block, Cell, Fold, Noted, Plot, Plots, Section, Table, Text
from heldout.report.record import StudyRecord
from heldout.report.sections.scores import (
    interval_unit,
    model_blocks,
    model_folds,
    score_blocks,
    score_terms,
)
from heldout.report.sections.training import loss_plot, rate_plots, training_blocks
from heldout.scoring.results import Estimate, Threshold
from heldout.selection.results import Selection, Standing, settings_text

MOST_CANDIDATES = 500
MOST_OUTSIDE_CURVES = 4
_LEADERS = 8


def search_section(selection: Selection) -> Section:
    blocks: list[Block] = [
        Text(words.sentences(*search_sentences(selection))),
        *(Text(note, aside=True) for note in selection.notes),
        Heading(say("Leaderboard")),
        *_leaderboard(selection),
    ]
    plots = [*_loss_plots(selection), *rate_plots(selection.training)]
    terms = ["parameter", "hyperparameter", *["cross-validation"] * (selection.folds > 1)]
    terms += ["corrected", *["early-stopping", "learning-rate"] * bool(plots)]
    title = say("Choosing the model")
    return Section("model", title, [*blocks, Plots(plots)] if plots else blocks, terms)


def search_sentences(selection: Selection) -> list[Phrase]:
    """The search, in sentences that also suit a paper."""
    facts = {
        "trials": selection.trials,
        "metric": words.metric_name(selection.metric),
        "rows": selection.score.rows,
        "folds": selection.folds,
    }
    if selection.folds > 1:
        tried = say(
            "Candidate models ({trials} in all) were compared by {metric}, cross-validated in "
            "{folds} folds over {rows} rows, none of them a test row.",
            **facts,
        )
    else:
        tried = say(
            "Candidate models ({trials} in all) were compared by {metric} on {rows} validation "
            "rows.",
            **facts,
        )
    recipe = str(selection.recipe)
    winner = say("{name} ({detail})", name=selection.winner, detail=words.shortened(recipe, 300))
    told = [tried, say("The winner was {model}.", model=winner if recipe else selection.winner)]
    if selection.corrected is not None and selection.looks > 1:
        told.append(
            say(
                "Its validation {metric} was {score}, or {corrected} once corrected for being the "
                "best of {looks}.",
                metric=words.metric_name(selection.metric),
                score=words.value(selection.validation.value),
                corrected=selection.corrected,
                looks=selection.looks,
            )
        )
    return told + ([_threshold(selection.threshold)] if selection.threshold else [])


def validation_section(selection: Selection) -> Section:
    lead = say(
        "The winner's predictions for {rows} held-out rows. These rows chose it, so the figures "
        "are somewhat too good, and are not test scores.",
        rows=selection.score.rows,
    )
    blocks = score_blocks(
        selection.score, "validation", tunable=True, threshold=selection.recipe.threshold
    )
    opening = Text(words.sentences(lead, interval_unit(selection.score)))
    terms = ["validation", *score_terms(selection.score)]
    return Section("validation", words.part_name("validation"), [opening, *blocks], terms)


def outside_section(record: StudyRecord) -> Section | None:
    """Models and training loops of the user's own, on the validation rows."""
    scores = dict(reversed(record.outside_scores.items()))
    blocks: list[Block] = []
    terms = ["validation"]
    if scores:
        name, latest = next(iter(scores.items()))
        metric = latest.headline
        estimates = {n: one.metrics.get(metric, Estimate(None)) for n, one in scores.items()}
        blocks += [
            Text(
                say("Scored on the validation rows, the latest first. These are not test scores.")
            ),
            *model_blocks(estimates, metric, latest.baseline[metric].value, "validation"),
        ]
        if record.selection is None:
            blocks.append(Heading(say("{model} in full", model=words.quoted(name))))
            blocks += score_blocks(scores.pop(name), "validation", tunable=True)
        blocks += model_folds(scores, "validation", tunable=True)
        terms += score_terms(latest)
    curves = list(record.outside_curves.items())[-MOST_OUTSIDE_CURVES:]
    for name, curve in curves:
        blocks += training_blocks(name, curve)
    blocks += words.left_out(curves, len(record.outside_curves))
    terms += ["early-stopping", "learning-rate", "test-phase"] * bool(curves)
    return Section("outside", say("Your own models"), blocks, terms) if blocks else None


def _loss_plots(selection: Selection) -> list[Plot]:
    """The winner's curve, or if it does not learn by steps, that of the best one that does."""
    if selection.curve is not None:
        whole = say("The winner's loss during training")
        member = say("Loss during training, for one member of the winner")
        return [loss_plot(selection.curve, whole if len(selection.recipe.members) == 1 else member)]
    rivals = [(row.name, row.curve) for row in selection.leaderboard if row.curve][:1]
    return [
        loss_plot(curve, say("A rival's loss during training: {model}", model=name))
        for name, curve in rivals
    ]


def _threshold(threshold: Threshold) -> Phrase:
    goal, aim = threshold.goal, say("the best F1")
    if goal.min_recall is not None:
        aim = say("a recall of at least {least}", least=f"{goal.min_recall:g}")
    elif goal.min_precision is not None:
        aim = say("a precision of at least {least}", least=f"{goal.min_precision:g}")
    facts = {"threshold": number(threshold.value), "goal": aim}
    if threshold.met:
        return say("The threshold, {threshold}, was chosen on validation rows for {goal}.", **facts)
    return say("No threshold gave {goal}; the nearest, {threshold}, was taken.", **facts)


def _leaderboard(selection: Selection) -> list[Block]:
    board = selection.leaderboard
    bests = {row.name: row for row in reversed(board)}
    leaders = [
        row for at, row in enumerate(board) if at < _LEADERS or row.winner or row is bests[row.name]
    ][: 3 * _LEADERS]
    # The leaders set the axis, so that a far-off score cannot flatten their intervals.
    close = [
        row.validation for row in leaders[:_LEADERS] if row.validation and row.trial is not None
    ]
    on = scale(close or [selection.validation], selection.validation.value, margin=0.3)
    key = say(
        "Bars are 95% intervals: where they overlap, the order may be luck. A score far behind "
        "the leaders is off the scale."
    )
    blocks: list[Block] = [
        _standings(leaders, selection.metric, on),
        Text(words.sentences(words.direction(selection.metric), key), aside=True),
    ]
    if len(board) > len(leaders):
        shown = board[:MOST_CANDIDATES]
        every = [_standings(shown, selection.metric, on)]
        title = say("The whole leaderboard")
        blocks.append(Fold(title, [*every, *words.left_out(shown, len(board))], printed=False))
    return blocks


def _standings(rows: Sequence[Standing], metric: str, on: Axis) -> Table:
    cells: list[list[Cell]] = [
        [
            Noted(_name(row), row.error or settings_text(row.params), below=True),
            words.with_interval(row.validation) if row.validation else _status(row),
            drawn(row.validation or Estimate(None), on, "validation"),
        ]
        for row in rows
    ]
    winner = next((at for at, row in enumerate(rows) if row.winner), None)
    return Table("lrp", [say("Model"), words.metric_name(metric), ""], cells, marked=winner)


def _name(row: Standing) -> Words:
    if row.winner:
        return say("{name} ({detail})", name=row.name, detail=say("the winner"))
    if row.weight:
        share = say("{share} of the winner", share=f"{row.weight:.0%}")
        return say("{name} ({detail})", name=row.name, detail=share)
    return row.name


def _status(row: Standing) -> Phrase:
    return say("failed") if row.status == "failed" else say("dropped early")
