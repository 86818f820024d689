"""Giving rows a new job, and refitting the chosen model on more of them."""

from collections import Counter

import numpy as np

from heldout.errors import InputError, RefusedError, unknown_name
from heldout.parts import Part
from heldout.results import Progress
from heldout.splitting.moving import move_rows
from heldout.study import events
from heldout.study.events import RefitOn
from heldout.study.marks import (
    CLOSED,
    PART,
    SPENT,
    USED,
    Bytes,
    in_parts,
    passed_on,
    with_mark,
    with_parts,
)
from heldout.study.models import current_fit, own_models_of, put_model
from heldout.study.rows import Rows
from heldout.study.store import Store
from heldout.study.uses import record_marked, used


def move(store: Store, part: Part, to: Part, force: bool) -> list[str]:
    rows = Rows(store.files, store.state)
    moving = in_parts(rows.marks, part)
    if part == to or not moving.any():
        problem = "they are there already" if part == to else "there are none"
        raise InputError(f"No {part} rows can move to {to}: {problem}. `status` shows the parts.")
    if part == Part.TEST and not force and (rows.marks[moving] & CLOSED).any():
        moving &= rows.marks & CLOSED > 0  # A generation that follows spent rows stays.
    marks = with_parts(rows.marks, move_rows(rows.structure, rows.parts, moving, to))
    if not in_parts(marks, Part.TRAIN).any():
        raise InputError("That would leave no training rows.")
    _check_test_kept(store, rows, marks, force)
    entering = in_parts(marks, Part.TEST) & ~in_parts(rows.marks, Part.TEST)
    seen = entering & (passed_on(rows.marks, rows.structure) & (USED | SPENT) > 0)
    if to == Part.TEST and seen.any():
        raise RefusedError(
            f"{seen.sum():,} of these {entering.sum():,} rows have been used or scored, so they "
            f"can never be test rows. Bring new ones:\n    {store.command('add NEW --as test')}"
        )
    marks = with_mark(marks, seen, CLOSED)  # They join their group there, but sit no test.
    arrived = moving & in_parts(marks, to)
    moved, rolled = int(np.count_nonzero(arrived)), (marks != rows.marks) & ~arrived
    event = events.Move(part=str(part), to=str(to), rows=moved)
    record_marked(store, event, marks)
    others = Counter(zip(rows.parts[rolled].tolist(), (marks & PART)[rolled].tolist(), strict=True))
    return [f"Moved {moved:,} rows from {part} to {to}."] + [
        f"To keep the parts apart, {count:,} rows went from {Part(before)} to {Part(after)}."
        for (before, after), count in sorted(others.items())
    ]


def refit(store: Store, on: RefitOn, force: bool, progress: Progress) -> list[str]:
    from heldout.selection.model import refit_recipe
    from heldout.study.problems import problem_of

    if on not in ("train+validation", "all"):
        raise unknown_name("choice of rows", on, ("train+validation", "all"))
    fit, rows = current_fit(store), Rows(store.files, store.state)
    if on == "all":
        parts = np.where(rows.parts == Part.PENDING, rows.parts, np.uint8(Part.TRAIN))
    else:
        joining = in_parts(rows.marks, Part.VALIDATION, Part.TRAIN_DEV)
        parts = move_rows(rows.structure, rows.parts, joining, Part.TRAIN)
    marks = used(with_parts(rows.marks, parts), Part.TRAIN)
    _check_test_kept(store, rows, marks, force)
    if fit.refit_on and np.array_equal(marks, rows.marks):
        return [f"{fit.title.capitalize()} has been fitted on just these rows already."]
    progress("Fitting the same choices on more rows", 0, 1)
    own_models, rows.marks = own_models_of(store, fit), marks
    model = refit_recipe(fit.stored.recipe, problem_of(rows, choosing=False), own_models)
    stored = put_model(store, model, fit.stored.name, rows.target, own_models)
    event = events.Refit(on=on, of=fit.stored.number, model=stored)
    record_marked(store, event, marks)
    done = f"{current_fit(store).title.capitalize()} has the choices of {fit.title}, on more rows."
    left = (
        "No test rows are left: it carries any estimate of the earlier fit until new data arrive."
    )
    return [done, left] if on == "all" else [done]


def _check_test_kept(store: Store, rows: Rows, marks: Bytes, force: bool) -> None:
    leaving = in_parts(rows.marks, Part.TEST) & ~in_parts(marks, Part.TEST)
    unspent = np.count_nonzero(rows.marks[leaving] & (SPENT | CLOSED) == 0)
    if unspent and not force:
        raise RefusedError(
            f"That would take {unspent:,} unspent test rows, and with them the chance of a test "
            f"score. Take the test first, or add --force:\n    {store.command('test')}"
        )
