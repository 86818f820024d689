"""The chosen model, fitted again on more rows with the same choices."""

from typing import get_args

import numpy as np

from heldout.errors import check_name
from heldout.parts import Part
from heldout.results import Progress
from heldout.selection.recipes import refit_recipe
from heldout.splitting.later.moving import move_rows
from heldout.study.data.rows import Rows
from heldout.study.dividing.moving import check_test_kept
from heldout.study.modelling.models import current_fit, own_models_of, put_model
from heldout.study.modelling.problems import problem_of
from heldout.study.storage import events
from heldout.study.storage.events import RefitOn
from heldout.study.storage.marks import (
    in_parts,
    with_parts,
)
from heldout.study.storage.store import Store
from heldout.study.storage.uses import record_marked, used


def refit(store: Store, on: RefitOn, force: bool, progress: Progress) -> list[str]:
    check_name("choice of rows", on, get_args(RefitOn))
    fit, rows = current_fit(store), Rows(store)
    if on == "all":
        parts = np.where(rows.parts == Part.PENDING, rows.parts, np.uint8(Part.TRAIN))
    else:
        joining = in_parts(rows.marks, Part.VALIDATION, Part.TRAIN_DEV)
        parts = move_rows(rows.structure, rows.parts, joining, Part.TRAIN)
    marks = used(with_parts(rows.marks, parts), Part.TRAIN)
    check_test_kept(store, rows, marks, force)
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
