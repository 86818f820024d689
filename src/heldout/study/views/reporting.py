"""Gathering what the report shows. No model is loaded, and no sealed label is read."""

from collections import Counter
from pathlib import Path

import numpy as np
import polars as pl
from msgspec.structs import replace

from heldout.auditing.accepting import unblocked
from heldout.auditing.results import Audit
from heldout.parts import Part
from heldout.report.record import StudyRecord, Timeline
from heldout.scoring.results import Score
from heldout.selection.training.results import TrainingCurve
from heldout.study.data.rows import IMAGE, Rows
from heldout.study.data.summaries import summarise
from heldout.study.modelling.models import versions
from heldout.study.screens import time_text
from heldout.study.seal import sittings
from heldout.study.seal.auditing import accepted_findings, stored_audit
from heldout.study.storage import events
from heldout.study.storage.events import Batch
from heldout.study.storage.state import State
from heldout.study.storage.store import Store
from heldout.study.views.history import history
from heldout.study.views.log import log_lines
from heldout.study.views.status import next_steps, stored_selection

_SPANS = 60


def record_of(store: Store) -> StudyRecord:
    state, files, audit = store.state, store.files, stored_audit(store)
    rows, setup = Rows(store), state.setup
    validated = {one.name: one.result for one in state.all(events.Validate, state.split_line)}
    monitored = {one.name: one.result for one in state.all(events.Monitor, state.split_line)}
    return StudyRecord(
        name=store.name,
        target=setup.target,
        roles=setup.roles,
        options=setup.options,
        two_sources=setup.two_sources,
        parts=summarise(rows, rows.parts),
        timeline=_timeline(rows) if setup.roles.time else None,
        audit=audit and replace(audit, findings=unblocked(audit.findings, state.accepted)),
        accepted=accepted_findings(store),
        selection=stored_selection(store),
        outside_scores={name: files.read_result(file, Score) for name, file in validated.items()},
        outside_curves={
            name: files.read_result(file, TrainingCurve) for name, file in monitored.items()
        },
        test=(test := sittings.standing_sitting(store)),
        winner_tested=test is not None and test.model in _titles_of_winner(state),
        spent=sittings.spent_by(state),
        forward=sittings.stored_forward(store),
        history=history(state),
        log=log_lines(state),
        next_steps=next_steps(store),
        data_hashes=_data_hashes(state.batches),
        versions=state.fit.stored.versions if state.fit else versions(),
        images=_example_images(rows, audit) if audit and setup.images else {},
    )


def _titles_of_winner(state: State) -> list[str]:
    fits = state.fits.values()
    return [fit.title for fit in fits if state.fit and fit.selected is state.fit.selected]


def _data_hashes(batches: list[Batch]) -> dict[str, str]:
    names = Counter(batch.source for batch in batches)
    return {
        batch.source + f" ({number})" * (names[batch.source] > 1): Path(batch.table).stem
        for number, batch in enumerate(batches, 1)
    }


def _timeline(rows: Rows) -> Timeline:
    times, parts = rows.index["time"], rows.parts
    numbers = times.to_physical().to_numpy()
    edges = np.histogram_bin_edges(numbers, min(_SPANS, times.n_unique()))
    return Timeline(
        edges=tuple(
            map(time_text, pl.Series(edges).cast(times.to_physical().dtype).cast(times.dtype))
        ),
        rows={
            str(part): tuple(np.histogram(numbers[parts == part], edges)[0].tolist())
            for part in Part
            if rows.state.rows.parts[str(part)]
        },
    )


def _example_images(rows: Rows, audit: Audit) -> dict[int, str]:
    examples = (one for finding in audit.findings for group in finding.examples for one in group)
    numbers = sorted({example.row for example in examples})
    paths = rows.frame(np.array(numbers, np.intp) - 1, [IMAGE])[IMAGE]
    return dict(zip(numbers, paths, strict=True))
