"""Scoring a sitting that the seal has admitted, and putting it in the ledger."""

from typing import Any

import numpy as np

from heldout.errors import InputError
from heldout.numeric import Positions
from heldout.report.record import Sitting, Standing
from heldout.scoring.comparison import compare_predictions
from heldout.scoring.evaluation import evaluate
from heldout.scoring.inputs import Predictions
from heldout.scoring.results import Comparison, Estimate, Score
from heldout.selection.diagnosis.verdicts import after_test
from heldout.selection.results import Selection
from heldout.study.data.rows import Rows
from heldout.study.modelling.entrants import Entrant
from heldout.study.modelling.validating import baseline_for
from heldout.study.seal import sittings
from heldout.study.seal.spent import put_record
from heldout.study.storage import events
from heldout.study.storage.arrays import put_arrays, read_arrays
from heldout.study.storage.ledger import now
from heldout.study.storage.marks import CLOSED, SPENT, sitting_rows, with_mark
from heldout.study.storage.state import Fit
from heldout.study.storage.store import Store
from heldout.study.storage.uses import record_marked


def score_sitting(
    store: Store,
    rows: Rows,
    positions: Positions,
    entrants: list[Entrant],
    fit: Fit | None,
    standing: Standing,
) -> Sitting:
    try:
        truth = rows.unsealed_labels(positions)
    except InputError:  # Its message would name a sealed row's label.
        raise InputError(
            "The test labels are spelt otherwise than the training labels, so no prediction could "
            "be right. Mend them and split again; the test has not been spent."
        ) from None
    first, units = entrants[0], rows.structure.take(positions).units()
    baseline = baseline_for(rows, len(positions))
    comparison: Comparison | None = None
    if len(entrants) > 1:
        comparison = compare_predictions(
            rows.target,
            truth,
            {entrant.name: entrant.predictions for entrant in entrants},
            units,
            baseline=baseline,
            thresholds={entrant.name: entrant.threshold for entrant in entrants},
        )
        score = comparison.scores[first.name]
    else:
        score = evaluate(
            rows.target,
            truth,
            first.predictions,
            units,
            baseline=baseline,
            threshold=first.threshold,
        )
    explanation = (
        store.files.read_result(fit.selected.result, Selection).explanation if fit else None
    )
    if explanation and explanation.metric in score.metrics:
        # A later generation of test rows may have drifted, so a gap there shows no over-tuning.
        is_later = bool(store.state.all(events.Test, since=store.state.split_line))
        tested = Estimate(None) if is_later else score.metrics[explanation.metric]
        explanation = after_test(explanation, tested, beat_baseline=score.verdict == "better")
    return Sitting(
        standing=standing,
        rows=len(positions),
        metrics=score.metrics,
        baseline=score.baseline,
        model=first.name,
        at=now(),
        score=score,
        parts=store.state.rows.parts,
        comparison=comparison,
        explanation=explanation,
    )


def record_sitting(
    store: Store,
    rows: Rows,
    positions: Positions,
    entrants: list[Entrant],
    fit: Fit | None,
    sitting: Sitting,
) -> None:
    names, first = tuple(entrant.name for entrant in entrants), entrants[0].predictions
    metric = _metric(store, fit, sitting.score, names[0])
    arrays = {"rows": positions, "predicted": first.predicted, "probability": first.probability}
    event = events.Test(
        names=names,
        fingerprints=tuple(entrant.fingerprint(rows, positions) for entrant in entrants),
        model=fit.stored.number if fit else None,
        standing=sitting.standing,
        metric=metric,
        value=sitting.metrics[metric],
        pooled=_pooled(store, rows, fit, arrays, metric) if sitting.standing != "reused" else None,
        result=store.files.put_result(sitting),
        predictions=put_arrays(store.files, arrays),
        spent=put_record(store, rows, positions, ", ".join(names)),
    )
    marks = with_mark(rows.marks, sitting_rows(rows.marks), SPENT | CLOSED)
    record_marked(store, event, marks)


def _metric(store: Store, fit: Fit | None, score: Score, name: str) -> str:
    """The metric that the model was chosen by, so that its history compares like with like."""
    validated = [event.metric for event in store.state.all(events.Validate) if event.name == name]
    chosen_by = fit.selected.metric if fit else validated[-1] if validated else None
    return chosen_by if chosen_by is not None and chosen_by in score.metrics else score.headline


def _pooled(
    store: Store, rows: Rows, fit: Fit | None, latest: dict[str, Any], metric: str
) -> Estimate | None:
    """One score over all the generations of test rows that an unchanged model has sat."""
    tests = sittings.tests_of(store.state, fit) if fit else []
    earlier = [read_arrays(store.files, t.predictions) for t in tests if t.standing != "reused"]
    if not fit or not earlier or fit.stored.target.classes != rows.target.classes:
        return None
    joined = {
        name: np.concatenate([one[name] for one in (*earlier, latest)]) for name in earlier[0]
    }
    positions = joined.pop("rows")
    truth, units = rows.unsealed_labels(positions), rows.structure.take(positions).units()
    pooled = evaluate(
        rows.target,
        truth,
        Predictions(joined["predicted"], joined.get("probability")),
        units,
        metrics=[metric],
        detail=False,
    )
    return pooled.metrics[metric]
