"""Notes for the cases in which an interval should not be leant on."""

from collections.abc import Mapping

import numpy as np

from heldout.phrases import Phrase, say
from heldout.scoring.catalogue import thin_log_loss
from heldout.scoring.inputs import Units
from heldout.scoring.metrics.sample import Sample
from heldout.scoring.uncertainty.design import Design
from heldout.scoring.uncertainty.intervals import Judged

FEW_UNITS = 10
FEW_CLASS_ROWS = 10
_FEW_ERRORS = 5
_HEAVY_TAILS = 4
_LONG_MEMORY = 0.6


def cautions(
    sample: Sample, units: Units, design: Design, judged: Mapping[str, Judged]
) -> list[Phrase]:
    notes = [
        _few_units(sample, design),
        _one_sided(units, design),
        _rare_class(sample),
        _long_memory(judged),
        _rare_losses(sample, judged),
    ]
    return [note for note in notes if note is not None]


def _few_units(sample: Sample, design: Design) -> Phrase | None:
    kind, count = design.describe(len(sample.truth))
    if count >= (FEW_UNITS // 2 if kind == "time block" else FEW_UNITS):
        return None
    if kind == "row":
        return say("Too few rows to tell much: {count}.", count=count)
    if kind == "time block":
        return say("Too few separate times to tell much: {count}.", count=count)
    return say(
        "Too few groups to tell much: {count}. More groups help; more rows do not.", count=count
    )


def _one_sided(units: Units, design: Design) -> Phrase | None:
    if units.time is not None and design.block is None:
        return say("Nearly all rows share one time, so the intervals say nothing of other times.")
    if units.group is not None and design.group is None:
        return say("All rows are of one group, so the intervals say nothing of other groups.")
    return None


def _rare_class(sample: Sample) -> Phrase | None:
    if not sample.target.classes:
        return None
    counts = sample.class_cells.count
    if counts.min() >= FEW_CLASS_ROWS:
        return None
    return say(
        "Class {label} has too few rows to tell how well it is found: {count}.",
        label=sample.target.classes[counts.argmin()],
        count=int(counts.min()),
    )


def _long_memory(judged: Mapping[str, Judged]) -> Phrase | None:
    if not any(each.spread and each.spread.memory > _LONG_MEMORY for each in judged.values()):
        return None
    return say(
        "Errors drift slowly over this period, so other periods may fall outside the intervals."
    )


def _rare_losses(sample: Sample, judged: Mapping[str, Judged]) -> Phrase | None:
    spreads = [judged[name].spread for name in ("rmse", "log_loss") if name in judged]
    dominated = any(
        spread and spread.effective >= 5 * FEW_UNITS and spread.tail_freedom < _HEAVY_TAILS
        for spread in spreads
    )
    if "log_loss" in judged and not dominated:
        confusion = sample.confusion
        dominated = np.sum(confusion.cells.count[~confusion.right]) < _FEW_ERRORS
    if not dominated:
        return None
    if sample.target.classes:
        return thin_log_loss()
    return say("A few very large errors dominate, so the intervals may be too narrow.")
