"""Training as curves: the loss step by step, and the loss against the learning rate."""

import math

from heldout.display import Heading
from heldout.phrases import Phrase, say
from heldout.report import words
from heldout.report.charts import axis, log_axis, path, plot
from heldout.report.document import Block, Card, Plot, Plots, Series, Text
from heldout.selection.results import LossCurve
from heldout.selection.training.results import TrainingCurve

_TALLEST = 3
"""A loss that blows up runs off the top, at this many times the first loss."""


def loss_plot(curve: LossCurve, title: Phrase) -> Plot:
    train, validation = path(curve.steps, curve.train), path(curve.steps, curve.validation)
    losses = [
        min(loss, line[0][1] + (_TALLEST - 1) * abs(line[0][1]))
        for line in (train, validation)
        for _, loss in line
    ]
    series = [
        Series("dashes", "train", train, words.part_name("train")),
        Series("line", "validation", validation, words.part_name("validation")),
    ]
    unit = say("epoch") if curve.unit == "epoch" else say("round")
    return plot(
        title,
        axis(unit, [0, *curve.steps], whole=True),
        axis(say("loss"), losses),
        series,
        rule=(curve.stop, say("kept: {step}", step=curve.stop)) if curve.stop else None,
        caption=say(
            "When only the training loss still falls, the model is memorising. The upright line "
            "is the stopping point."
        ),
    )


def rate_plots(curve: TrainingCurve | None) -> list[Plot]:
    test = curve.range_test if curve else None
    if test is None or not test.rates:
        return []
    points = path(map(math.log10, test.rates), test.losses)
    ceiling = test.losses[0] + abs(test.losses[0])
    rule = None
    if test.proposed is not None:
        rule = (math.log10(test.proposed), say("proposed: {rate}", rate=f"{test.proposed:.2g}"))
    caption = say("Too small a rate learns nothing; too large a rate makes the loss climb.")
    x = log_axis(say("learning rate"), test.rates)
    y = axis(say("loss"), (min(loss, ceiling) for _, loss in points))
    series = [Series("line", "train", points)]
    return [plot(say("Finding a network's learning rate"), x, y, series, rule, caption)]


def training_blocks(name: str, curve: TrainingCurve) -> list[Block]:
    """What a user's own loop reported."""
    losses = LossCurve(
        unit="epoch",
        steps=tuple(range(1, len(curve.train) + 1)),
        train=curve.train,
        validation=curve.validation,
        stop=curve.best_epoch or 0,
    )
    blocks: list[Block] = [
        Heading(say("Training {model}", model=words.quoted(name))),
        Plots([loss_plot(losses, say("Loss during training")), *rate_plots(curve)]),
    ]
    if curve.verdict is not None and curve.advice is not None:
        blocks.append(Card("caution", say("Diagnosis"), curve.verdict, [Text(curve.advice)]))
    return blocks
