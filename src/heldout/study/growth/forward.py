"""The forward test: predictions that were logged before their labels existed, scored."""

import numpy as np
import polars as pl

from heldout.numeric import Array
from heldout.parts import Part
from heldout.report.record import ForwardTest, Period
from heldout.scoring.catalogue import METRICS
from heldout.scoring.evaluation import evaluate
from heldout.scoring.inputs import Predictions, constant_predictions
from heldout.scoring.results import Estimate, Score
from heldout.splitting.outcome import has_label
from heldout.study.data.rows import Rows
from heldout.study.modelling.entrants import widened
from heldout.study.screens import time_text
from heldout.study.seal.sittings import estimate_of
from heldout.study.storage import events
from heldout.study.storage.arrays import read_arrays
from heldout.study.storage.marks import SPENT, Bytes, in_parts
from heldout.study.storage.state import Fit
from heldout.study.storage.store import Store
from heldout.tables.labels import encode_labels
from heldout.tables.target import Target

Log = dict[str, Array]
"""One model's logged predictions: `rows`, `at`, `predicted` and, for classes, `probability`."""

_MOST_PERIODS = 12
_SPANS = {"1d": "%Y-%m-%d", "1w": "%G-W%V", "1mo": "%Y-%m", "1q": "%Y-Q%q", "1y": "%Y"}


def logs_of(store: Store) -> dict[int, Log]:
    logs: dict[int, list[Log]] = {}
    for event in store.state.all(events.Predict):
        logs.setdefault(event.model, []).append(read_arrays(store.files, event.predictions))
    return {model: joined(pieces) for model, pieces in logs.items()}


def joined(logs: list[Log]) -> Log:
    return {name: np.concatenate([log[name] for log in logs]) for name in logs[0]}


def forward_tests(
    store: Store, rows: Rows, logs: dict[int, Log], labels: pl.Series, marks: Bytes, target: Target
) -> tuple[ForwardTest, ...]:
    """Spent rows are scored. `labels` and `marks` hold what is being recorded as well."""
    training = encode_labels(labels.filter(in_parts(rows.marks, Part.TRAIN)), target)
    shown = pl.select(pl.when(pl.Series(marks & SPENT > 0)).then(labels)).to_series()
    return tuple(
        _forward_test(store, rows, store.state.fits[model], log, shown, target, training)
        for model, log in logs.items()
    )


def _forward_test(
    store: Store, rows: Rows, fit: Fit, log: Log, labels: pl.Series, target: Target, training: Array
) -> ForwardTest:
    positions, sitting = log["rows"], estimate_of(store, fit)
    truth = encode_labels(labels.gather(positions), target)
    logged = Predictions(log["predicted"], log.get("probability"))
    predictions, known = widened(logged, fit.stored.target, target), has_label(truth)

    def scored(chosen: Array) -> Score | None:
        if not len(own := np.flatnonzero(chosen & known)):
            return None
        units = rows.structure.take(positions[own]).units()
        baseline = constant_predictions(target, training, len(own))
        return evaluate(
            target, truth[own], predictions.take(own), units, baseline=baseline, detail=False
        )

    whole = scored(known)
    metric = sitting.score.headline if sitting else whole.headline if whole else fit.selected.metric
    test = sitting.metrics[metric] if sitting else None
    names = _periods(
        rows.index["time"].gather(positions) if rows.roles.time else pl.Series(log["at"])
    )
    periods = []
    for name in names.unique().sort():
        score = scored(within := (names == name).to_numpy())
        metrics = score.metrics if score else {}
        periods.append(
            Period(
                name=name,
                predicted=int(within.sum()),
                labelled=score.rows if score else 0,
                metrics=metrics,
                below_test=_is_below(metric, metrics.get(metric), test),
            )
        )
    return ForwardTest(
        model=fit.title,
        predicted=len(positions),
        labelled=int(known.sum()),
        share_labelled=float(known.mean()),
        metric=metric,
        metrics=whole.metrics if whole else {},
        baseline=whole.baseline if whole else {},
        periods=tuple(periods),
        test=test,
        below_test=_is_below(metric, whole.metrics.get(metric) if whole else None, test),
    )


def _periods(times: pl.Series) -> pl.Series:
    """Each row's period, as fine as a dozen of them allow. They sort in time order."""
    if times.dtype == pl.Datetime:
        spans = (times.dt.truncate(every).dt.to_string(form) for every, form in _SPANS.items())
        years = times.dt.to_string("%Y")
        names = next((one for one in spans if one.n_unique() <= _MOST_PERIODS), years)
    else:
        firsts = np.unique(times.to_numpy())
        firsts = firsts[:: -(-len(firsts) // _MOST_PERIODS)]
        texts = pl.Series([f"from {time_text(first)}" for first in firsts])
        names = texts.gather(np.searchsorted(firsts, times.to_numpy(), "right") - 1)
    return names.cast(pl.Enum(names.gather(times.arg_sort()).unique(maintain_order=True)))


def _is_below(metric: str, forward: Estimate | None, test: Estimate | None) -> bool:
    """Outside the test's interval, by more than the forward rows' own noise explains."""
    if not forward or not test or forward.value is None or test.value is None:
        return False
    if forward.low is None or forward.high is None or test.low is None or test.high is None:
        return False
    if METRICS[metric].higher_is_better:
        return forward.value < test.low and forward.high < test.value
    return forward.value > test.high and forward.low > test.value
