"""Keeping the study's models: a recipe for good, and a fitted file while it can be trusted."""

import pickle
from collections.abc import Sequence
from importlib.metadata import version
from platform import python_version
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from heldout.errors import InputError, RefusedError
from heldout.results import Progress
from heldout.study.data.rows import Rows
from heldout.study.storage import events
from heldout.study.storage.events import Pickle, StoredModel
from heldout.study.storage.files import DamagedError
from heldout.study.storage.state import Fit
from heldout.study.storage.store import Store
from heldout.study.storage.trust import is_own, sign
from heldout.tables.target import Target

if TYPE_CHECKING:
    from heldout.selection.model import Model

_LIBRARIES = ("heldout", "numpy", "polars", "scikit-learn", "scipy")


def versions() -> dict[str, str]:
    return {"python": python_version(), **{name: version(name) for name in _LIBRARIES}}


def current_fit(store: Store) -> Fit:
    if store.state.fit is None:
        raise InputError(
            f"{store.folder} has no model for its present rows and columns. Choose one with:\n"
            f"    {store.command('select')}"
        )
    return store.state.fit


def put_model(
    store: Store, model: "Model", name: str, target: Target, own_models: Sequence[Any]
) -> StoredModel:
    return StoredModel(
        number=len(store.state.fits) + 1,
        name=name,
        recipe=model.recipe,
        target=target,
        columns=tuple(model.columns),
        fitted=_put_pickle(store, model),
        versions=versions(),
        own_models=_put_pickle(store, list(own_models)) if model.recipe.own_models else None,
    )


def load_model(store: Store, fit: Fit, progress: Progress) -> "Model":
    """The fitted model, made again from its recipe if its file is another's or out of date."""
    if (model := cached_model(store, fit)) is not None:
        return model
    from heldout.selection.recipes import fit_recipe, refit_recipe
    from heldout.study.modelling.problems import problem_of

    progress("Fitting the model again from its recipe", 0, 1)
    rows = Rows(store, fit.line)
    problem = problem_of(rows, fit.selected.folds, choosing=fit.refit_on is None)
    fitting = refit_recipe if fit.refit_on else fit_recipe
    model = fitting(fit.stored.recipe, problem, own_models_of(store, fit))
    rebuilt = replace(fit.stored, fitted=_put_pickle(store, model), versions=versions())
    store.record(events.Rebuild(model=rebuilt))
    return model


def cached_model(store: Store, fit: Fit) -> "Model | None":
    if fit.stored.versions != versions():
        return None
    try:
        content = store.files.read(fit.stored.fitted.file)
        model: Model | None = (
            pickle.loads(content) if is_own(content, fit.stored.fitted.signature) else None
        )
    except (DamagedError, ImportError, AttributeError):  # Lost, or its classes have moved.
        return None
    return model


def own_models_of(store: Store, fit: Fit) -> list[Any]:
    """The user's estimators that a recipe names. They are code, so a stranger's need trust."""
    stored = fit.stored.own_models
    if stored is None:
        return []
    content = store.files.read(stored.file)
    if not (store.trust or is_own(content, stored.signature)):
        raise RefusedError(
            f"{fit.title.capitalize()} is someone else's Python code, and loading it would run "
            "that code. If you trust whoever made this study, add --trust."
        )
    try:
        return list(pickle.loads(content))
    except (ImportError, AttributeError) as error:
        raise InputError(
            f"{fit.title.capitalize()} needs code that is not here ({error}). Install it, or run "
            "this where that module is."
        ) from None


def _put_pickle(store: Store, value: object) -> Pickle:
    import cloudpickle

    content = cloudpickle.dumps(value)
    return Pickle(file=store.files.put(content, ".pickle"), signature=sign(content))
