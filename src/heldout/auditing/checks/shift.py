"""Held-out rows that come from another population, period or instrument."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from heldout.auditing.columns import at_most, some_of
from heldout.auditing.comparing.comparison import Comparison, shift_finding
from heldout.auditing.costs.pricing import Bench
from heldout.auditing.costs.sample import Sample, Split
from heldout.auditing.groups.keys import key_codes
from heldout.auditing.inquiry import Inquiry
from heldout.auditing.results import Finding
from heldout.auditing.times.periods import is_period
from heldout.phrases import say
from heldout.scoring.evaluation import evaluate
from heldout.scoring.inputs import Predictions
from heldout.scoring.results import Estimate
from heldout.similarity.links import near_links
from heldout.similarity.pairs import clusters
from heldout.splitting.rows.codes import connect
from heldout.splitting.rows.structure import Structure
from heldout.tables.names import cols
from heldout.tables.target import Target

_ROWS_A_SIDE = 1500
_MOST_COLUMNS = 300
_FEWEST_ROWS = 30
_TELLING_AUC = 0.65
_WORTH_A_CLOSER_LOOK = 0.58
_SIDES = Target("side", "binary", ("training", "held out"), "held out")


def check(inquiry: Inquiry) -> Iterator[Finding]:
    # One finding is enough, and the test rows matter most.
    for comparison in reversed(inquiry.compared()):
        features = [
            name
            for name in comparison.columns
            if name not in comparison.rescaled
            and not is_period(comparison.old, name)
            and (name,) not in comparison.roles.groups
        ]
        gaps = comparison.shifted([*features, *_comparable_target(inquiry, comparison)])
        if len(features) > _MOST_COLUMNS:
            inquiry.note_sampling(
                say(
                    "every column was compared, and the classifier read {count}.",
                    count=_MOST_COLUMNS,
                )
            )
        auc = _telling_apart(comparison, some_of(features, _MOST_COLUMNS))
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
    sample = Sample(frame, labels, _SIDES, Structure.plain(len(frame)), features)
    # Groups and copies that were rightly kept on one side would otherwise give that side away.
    ties = [key_codes(frame, key) for key in (*keys, features)]
    sample = sample.grouped(connect(ties))
    if not sample.folds or (_auc(sample, sample.folds[:1]).value or 0) < _WORTH_A_CLOSER_LOOK:
        return None
    near = clusters(near_links(frame.select(cols(features))), len(frame))
    if not (sample := sample.grouped(connect([*ties, near]))).folds:
        return None
    auc = _auc(sample, sample.enough_folds)
    return auc.value if (auc.low or 0) > 0.5 and (auc.value or 0) >= _TELLING_AUC else None


def _auc(sample: Sample, folds: Sequence[Split]) -> Estimate:
    # Columns chosen on the scored rows too would tell any two sides of a wide table apart.
    benches = [
        Bench.of(sample, [fold], sample.take(fold[0]).strongest(sample.features)) for fold in folds
    ]
    held = np.concatenate([bench.held for bench in benches])
    score = evaluate(
        _SIDES,
        sample.labels[held],
        Predictions(probability=np.concatenate([bench.predict() for bench in benches])),
        sample.structure.take(held).units(),
        metrics=["roc_auc"],
        confidence=0.999,
        detail=False,
    )
    return score.metrics["roc_auc"]
