"""What a study's test rows can show, from their counts and never from their labels."""

from typing import Any

from heldout.errors import InputError
from heldout.scoring import sizing
from heldout.scoring.margins import Outlook
from heldout.scoring.results import Plan, Score
from heldout.study.data.rows import Rows
from heldout.study.data.summaries import sitting_summary
from heldout.study.storage import events
from heldout.study.storage.store import Store
from heldout.study.views.status import stored_selection


def plan(store: Store, confidence: float = 0.95, **wanted: Any) -> Plan:
    rows, validation = Rows(store), _validation_score(store)
    if any(value is not None for value in wanted.values()):
        if not any(wanted.get(name) for name in ("margin", "gain", "rows")):
            wanted["rows"] = store.state.rows.sitting
        return sizing.plan(**wanted, pilot=validation, confidence=confidence)
    if (test := sitting_summary(rows)) is None:
        raise InputError("This study has no test rows. Ask for a --margin or a --gain instead.")
    counts = [test.classes.get(name, 0) for name in rows.target.classes]
    outlook = Outlook(rows.target, test.rows, counts, test.groups, rows.roles.time is not None)
    return outlook.plan(validation, confidence)


def _validation_score(store: Store) -> Score | None:
    if selection := stored_selection(store):
        return selection.score
    outside = store.state.all(events.Validate, since=store.state.split_line)
    return store.files.read_result(outside[-1].result, Score) if outside else None
