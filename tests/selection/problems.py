"""Small problems, and a short way to search them."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl

from heldout.parts import Part
from heldout.selection.options import SearchOptions
from heldout.selection.problem import Problem
from heldout.selection.search import select
from heldout.splitting.folds import cut_folds
from heldout.splitting.rows.strata import strata_of
from heldout.splitting.rows.structure import Structure
from heldout.tables.labels import encode_labels, infer_target


@dataclass
class MemoryJournal:
    entries: list = field(default_factory=list)
    other_looks: int = 0

    def earlier(self):
        return list(self.entries)

    def record(self, trial, predictions):
        self.entries.append((trial, predictions))


def problem_of(columns, labels, *, task=None, groups=None, time=None, folds=3, seed=0):
    """With `folds=1`, the last of four folds is a plain validation part."""
    series = pl.Series("y", labels)
    target = infer_target(series, task)
    encoded = encode_labels(series, target)
    structure = Structure(np.arange(len(series), dtype=np.uint64), groups=groups, time=time)
    cuts = cut_folds(structure, strata_of(encoded, target), 4 if folds == 1 else folds, seed)
    parts = np.zeros(len(series), np.uint8)
    parts[cuts[-1][1]] = Part.VALIDATION
    return Problem(pl.DataFrame(columns), encoded, target, structure, parts, cuts[-folds:], seed)


def numbers(rows, count=4, seed=0):
    values = np.random.default_rng(seed).normal(size=(count, rows))
    return {f"x{at}": column for at, column in enumerate(values)}


def curved(rows=300, task="binary", seed=0, **how):
    """A label that depends on a product, which a linear model cannot see."""
    x = numbers(rows, seed=seed)
    amount = 2 * x["x0"] * x["x1"] + x["x2"] + np.random.default_rng(seed + 99).normal(0, 0.5, rows)
    edges = {"binary": [0.5], "multiclass": [-1, 1]}.get(task)
    return problem_of(x, np.digitize(amount, edges) if edges else amount, task=task, **how)


def searched(problem, journal=None, own=(), executor=None, earlier=None, **options):
    return select(
        problem,
        SearchOptions(**{"workers": None if executor else 1, **options}),
        journal=MemoryJournal() if journal is None else journal,
        own_models=own,
        executor=executor,
        earlier_model=earlier,
    )


def values_of(model, frame):
    predictions = model.predict(frame)
    return predictions.predicted if predictions.probability is None else predictions.probability


def essence(selection):
    """All of a result but its timings."""
    result = selection.to_dict()
    for part in (result, *result["leaderboard"]):
        part.pop("seconds")
    result.pop("new_trials")
    return result
