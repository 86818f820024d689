"""How the model was chosen: the leaderboard, and the winner's training."""

from collections.abc import Sequence

from heldout.display import Heading, Words
from heldout.phrases import Phrase, number, say
from heldout.report import words
from heldout.report.charts import Axis, drawn, scale
from heldout.report.document import (
    Aside,
    Block,
    Cell,
    Fold,
    Hint,
    Noted,
    Plot,
    Plots,
    Section,
    Table,
    Text,
)
from heldout.report.sections.training import loss_plot, rate_plots
from heldout.scoring.results import Estimate, Threshold
from heldout.selection.results import Selection, Standing, settings_text

_MOST_CANDIDATES = 500
_LEADERS = 8
_TERMS = (
    "learner", "parameter", "hyperparameter", "cross-validation", "corrected", "early-stopping",
    "learning-rate",
)  # fmt: skip


def search_section(selection: Selection) -> Section:
    blocks: list[Block] = [
        Text(words.sentences(*search_sentences(selection))),
        *map(Aside, selection.notes),
        Heading(say("Leaderboard")),
        *_leaderboard(selection),
    ]
    plots = [*_loss_plots(selection), *rate_plots(selection.training)]
    blocks += [Plots(plots)] if plots else []
    return Section("model", say("Choosing the model"), blocks, _TERMS)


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
            "{folds} folds over {rows} training and validation rows.",
            **facts,
        )
    else:
        tried = say(
            "Candidate models ({trials} in all) were compared by {metric} on {rows} validation "
            "rows.",
            **facts,
        )
    told = [tried, _winner(selection)]
    if selection.corrected is not None and selection.looks > 1:
        told.append(_correction(selection))
        if selection.looks > selection.trials:
            told.append(say("That count includes earlier models that saw these rows."))
    return told + ([_threshold(selection.threshold)] if selection.threshold else [])


def _winner(selection: Selection) -> Phrase:
    if selection.winner == "baseline":
        return say("None could be shown to beat the baseline, so a constant guess was kept.")
    name, recipe = words.learner_name(selection.winner), selection.recipe
    detail: Words = words.shortened(str(recipe), 300)
    if len(recipe.members) > 1:
        detail = words.listed(
            say("{share} {name}", share=f"{share:.0%}", name=words.learner_name(learner))
            for learner, share in recipe.learner_shares.items()
        )
    return say("The winner was {model}.", model=words.detailed(name, detail) if detail else name)


def _correction(selection: Selection) -> Phrase:
    score, corrected = number(selection.validation.value), number(selection.corrected)
    facts = {"metric": words.metric_name(selection.metric), "looks": selection.looks}
    if score == corrected:
        return say(
            "Its validation {metric} was {score}, even when corrected for being the best of "
            "{looks}.",
            score=score,
            **facts,
        )
    return say(
        "Its validation {metric} was {score}, or {corrected} once corrected for being the best of "
        "{looks}.",
        score=score,
        corrected=corrected,
        **facts,
    )


def _loss_plots(selection: Selection) -> list[Plot]:
    """The winner's curve, or if it does not learn by steps, that of the best one that does."""
    if selection.curve is not None:
        whole = say("The winner's loss during training")
        member = say("Loss during training, for one member of the winner")
        return [loss_plot(selection.curve, whole if len(selection.recipe.members) == 1 else member)]
    for row in selection.leaderboard:
        if row.curve is not None:
            title = say(
                "A rival's loss during training: {model}", model=words.learner_name(row.name)
            )
            return [loss_plot(row.curve, title)]
    return []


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
    board, leaders = selection.leaderboard, selection.leaders(_LEADERS)[: 3 * _LEADERS]
    # The leaders set the axis, so that a far-off score cannot flatten their intervals.
    close = [
        row.validation for row in leaders[:_LEADERS] if row.validation and row.trial is not None
    ]
    on = scale(close or [selection.validation], selection.validation.value, margin=0.3)
    luck = say("Intervals are 95%: where they overlap, the order may be luck.")
    blocks: list[Block] = [
        _standings(leaders, selection.metric, on),
        Aside(words.sentences(words.direction(selection.metric), luck)),
        Hint(say("A score far behind the leaders is off the scale.")),
    ]
    if len(board) > len(leaders):
        shown = board[:_MOST_CANDIDATES]
        whole = [_standings(shown, selection.metric, on), *words.left_out(shown, len(board))]
        blocks.append(Fold(say("The whole leaderboard"), whole, printed=False))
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
    name = words.learner_name(row.name)
    if row.winner:
        return words.detailed(name, say("the winner"))
    share = say("{share} of the winner", share=f"{row.weight:.0%}")
    return words.detailed(name, share) if row.weight else name


def _status(row: Standing) -> Phrase:
    return say("failed") if row.status == "failed" else say("dropped early")
