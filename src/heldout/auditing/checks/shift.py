"""Held-out rows that come from another population, period or instrument."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from heldout.auditing.comparison import Comparison, shift_finding
from heldout.auditing.evidence import at_most
from heldout.auditing.inquiry import Inquiry
from heldout.auditing.periods import is_period
from heldout.auditing.pricing import Bench, strongest
from heldout.auditing.results import Finding
from heldout.auditing.sample import Sample, key_codes
from heldout.scoring.evaluation import evaluate
from heldout.scoring.inputs import Predictions, Units
from heldout.splitting.codes import connect
from heldout.splitting.structure import Structure
from heldout.tables.target import Target

_ROWS_A_SIDE = 1500
_FEWEST_ROWS = 30
_TELLING_AUC = 0.65
_SIDES = Target("side", "binary", ("training", "held out"), "held out")


def check(inquiry: Inquiry) -> Iterator[Finding]:
    # One finding is enough, and the test rows matter most.
    for comparison in reversed(inquiry.compared()):
        features = [
            name
            for name in comparison.columns
            if name not in comparison.rescaled
            and not is_period(comparison.old[name])
            and (name,) not in comparison.roles.groups
        ]
        gaps = comparison.shifted([*features, *_comparable_target(inquiry, comparison)])
        auc = _telling_apart(comparison, features)
        if gaps or auc is not None:
            yield shift_finding(gaps, comparison.where, auc)
            return


def _comparable_target(inquiry: Inquiry, comparison: Comparison) -> list[str]:
    if inquiry.target is None or any(one.code == "label-mismatch" for one in inquiry.findings):
        return []
    name = inquiry.target.name
    return [name] if comparison.new.schema.get(name) == comparison.old[name].dtype else []


def _telling_apart(comparison: Comparison, features: list[str]) -> float | None:
    """The ROC AUC of a classifier of the two sides, if that is well and surely above chance."""
    if not features or min(len(comparison.old), len(comparison.new)) < _FEWEST_ROWS:
        return None
    keys = comparison.roles.groups
    names = list(dict.fromkeys([*features, *(name for key in keys for name in key)]))
    sides = [
        at_most(pl.DataFrame([side[name] for name in names]), _ROWS_A_SIDE)
        for side in (comparison.old, comparison.new)
    ]
    frame = pl.concat(sides, how="vertical_relaxed")
    labels = np.repeat([0, 1], [len(side) for side in sides])
    # Groups and copies that were rightly kept on one side would otherwise give that side away.
    groups = connect([key_codes(frame, key) for key in keys] or [key_codes(frame, features)])
    sample = Sample(frame, labels, _SIDES, Structure.plain(len(frame)), features).grouped(groups)
    if not (folds := sample.folds()):
        return None
    bench = Bench.of(sample, sample.enough(folds), strongest(sample, features))
    predictions = Predictions(probability=bench.predict())
    assert groups is not None
    units = Units(group=np.unique(groups[bench.held], return_inverse=True)[1])
    score = evaluate(
        _SIDES,
        labels[bench.held],
        predictions,
        units,
        metrics=["roc_auc"],
        confidence=0.999,
        detail=False,
    )
    auc = score.metrics["roc_auc"]
    sure = auc.value is not None and auc.low is not None and auc.low > 0.5
    return auc.value if sure and (auc.value or 0) >= _TELLING_AUC else None
