"""Where a study stands and what can be done next, from its ledger alone."""

from heldout.auditing.accepting import unblocked
from heldout.phrases import say
from heldout.report.record import Step
from heldout.selection.results import Selection
from heldout.study.results import Description, Status
from heldout.study.seal import sittings
from heldout.study.seal.auditing import stored_audit, ways_past
from heldout.study.storage.store import Store
from heldout.study.views.history import history


def status(store: Store) -> Status:
    state, audit = store.state, stored_audit(store)
    return Status(
        **described(store),
        findings=unblocked(audit.findings, state.accepted) if audit else None,
        model=state.fit.title if state.fit else None,
        selection=stored_selection(store),
        test=sittings.standing_sitting(store),
        spent=sittings.spent_by(state),
        looks=state.looks,
        forward=sittings.stored_forward(store),
        labels_due=_labels_due(store),
        history=history(state),
        next=next_steps(store),
    )


def described(store: Store) -> Description:
    target = store.state.setup.target
    return {
        **store.basics(),
        "target": target.name if target else None,
        "task": target.task if target else None,
        "positive": target.positive if target else None,
        "classes": target.classes if target else (),
    }


def stored_selection(store: Store) -> Selection | None:
    fit = store.state.fit
    return store.files.read_result(fit.selected.result, Selection) if fit else None


def next_steps(store: Store) -> tuple[Step, ...]:
    state, steps = store.state, _testing_steps(store)
    if state.rows.parts["pending"]:
        steps.append(Step("labels FILE", say("Bring the labels of the pending rows:")))
    if state.rows.parts["forward"]:
        steps.append(Step("move forward --to train", say("Put the newly labelled rows to work:")))
    return tuple(Step(store.command(step.command), step.purpose) for step in steps)


def _testing_steps(store: Store) -> list[Step]:
    state, audit = store.state, stored_audit(store)
    export = Step("export --out parts", say("Write the parts to files, for a model of your own:"))
    if state.setup.target is None:
        return [] if state.rows.marked else [export]
    if not state.rows.sitting or state.rows.standing == "reused":
        steps = [Step("add NEW --as test", say("Bring new rows for a fresh test:"))]
        if state.fit and state.fit.stored.name != "baseline":
            steps.insert(0, Step("predict NEW --out FILE", say("Use the model on new rows:")))
        return steps
    steps = []
    if audit is None:
        steps.append(Step("audit", say("Look for leaks before the test is spent:")))
    elif blocking := [one for one in unblocked(audit.findings, state.accepted) if one.blocking]:
        return ways_past(blocking)
    if state.fit:
        return [*steps, Step("test", say("When every choice is made, take the one test:"))]
    if state.rows.marked:
        steps.append(Step("test --predictions FILE", say("Take the one test with your own model:")))
    if state.setup.images:
        return steps if state.rows.marked else [*steps, export]
    return [*steps, Step("select", say("Choose a model on the training and validation rows:"))]


def _labels_due(store: Store) -> tuple[str, str] | None:
    horizon = store.state.setup.roles.horizon
    if horizon is None or not store.state.rows.parts["pending"]:
        return None
    from heldout.parts import Part
    from heldout.splitting.options import parse_duration
    from heldout.study.data.rows import Rows
    from heldout.study.screens import time_text
    from heldout.study.storage.marks import in_parts

    rows, wait = Rows(store), parse_duration(horizon)
    times = rows.scan_index().select("time").collect().to_series()
    pending = times.filter(in_parts(rows.marks, Part.PENDING)).sort()
    return time_text(pending[0] + wait), time_text(pending[-1] + wait)
