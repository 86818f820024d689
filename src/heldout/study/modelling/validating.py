"""Outside models on the validation rows. Every look is counted."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np

from heldout.errors import InputError
from heldout.parts import Part
from heldout.scoring.evaluation import evaluate
from heldout.scoring.inputs import Predictions, constant_predictions, positive_code
from heldout.scoring.options import ThresholdGoal
from heldout.scoring.reading.checks import positive_chance
from heldout.scoring.thresholds import choose_threshold
from heldout.study.data.rows import Rows
from heldout.study.modelling.entrants import Entrant, named, predictions_of
from heldout.study.results import Validated
from heldout.study.storage import events
from heldout.study.storage.marks import in_parts
from heldout.study.storage.store import Store
from heldout.study.storage.uses import record_marked, used
from heldout.tables.options import ReadOptions

if TYPE_CHECKING:
    from heldout.selection.training.monitor import Monitor


def validate(
    store: Store,
    model: Any,
    name: str | None,
    metric: str | None,
    goal: ThresholdGoal | None,
    reading: ReadOptions,
) -> Validated:
    rows = Rows(store)
    target, positions = rows.target, rows.ordered(in_parts(rows.marks, Part.VALIDATION))
    if not len(positions):
        raise InputError(
            "This study has no validation rows. Use `heldout add FILE --as validation`, "
            "or split again with `heldout resplit --sizes 0.6,0.2,0.2`."
        )
    (name, model), *others = named(model, name).items()
    if others:
        raise InputError("Validate one model at a time.")
    predictions = predictions_of(model, rows, positions, "validation rows", reading)
    truth, threshold = rows.labels(positions), None
    if goal is not None:
        chances = positive_chance(predictions, target)
        threshold = choose_threshold(truth == positive_code(target), chances, goal)
    entrant = Entrant(name, predictions, threshold.value if threshold else None)
    score = evaluate(
        target,
        truth,
        predictions,
        rows.structure.take(positions).units(),
        baseline=baseline_for(rows, len(positions)),
        threshold=entrant.threshold,
        headline=metric,
    )
    event = events.Validate(
        name=name,
        fingerprint=entrant.fingerprint(rows, positions),
        metric=score.headline,
        validation=score.metrics[score.headline],
        threshold=entrant.threshold,
        result=store.files.put_result(score),
    )
    marks = used(rows.marks, Part.TRAIN, Part.VALIDATION)
    record_marked(store, event, marks)
    notes = [f"The threshold is frozen: `test` uses it for the name {name!r}."] if threshold else []
    return Validated(
        **store.basics(),
        name=name,
        metrics=score.metrics,
        baseline=score.baseline,
        score=score,
        threshold=threshold,
        looks=store.state.looks,
        notes=tuple(notes),
    )


def baseline_for(rows: Rows, count: int) -> Predictions:
    """The training rows' commonest class, or their mean."""
    training = rows.labels(np.flatnonzero(in_parts(rows.marks, Part.TRAIN)))
    return constant_predictions(rows.target, training, count)


@contextmanager
def monitored(store: Store, name: str, monitor: "Monitor") -> Iterator["Monitor"]:
    """A user's own training loop. Whatever it reported is recorded, however it ends."""
    try:
        yield monitor
    finally:
        if (curve := monitor.curve()).train:
            with store.writing():
                marks = used(Rows(store).marks, Part.TRAIN, Part.VALIDATION)
                event = events.Monitor(name=name, result=store.files.put_result(curve))
                record_marked(store, event, marks)
