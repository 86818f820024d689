"""A search in a study, with every trial in its ledger."""

import time
from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from heldout.numeric import Array
from heldout.parts import OPEN_PARTS
from heldout.results import Progress, from_stored, to_stored
from heldout.scoring.options import threshold_goal
from heldout.selection.journal import Entry
from heldout.selection.options import SearchOptions
from heldout.selection.results import Selection, Trial
from heldout.study.arguments import SearchArguments, checked
from heldout.study.data.rows import Rows
from heldout.study.modelling.models import cached_model, current_fit, put_model
from heldout.study.modelling.problems import is_folded, problem_digest, problem_of
from heldout.study.results import Selected
from heldout.study.storage import events
from heldout.study.storage.arrays import put_arrays, read_arrays
from heldout.study.storage.store import Store
from heldout.study.storage.uses import record_use
from heldout.tables.roles import as_names


@dataclass(frozen=True)
class Search:
    """Everything that `select` is told. The budget counts from `started`."""

    options: SearchOptions
    models: Sequence[Any]
    executor: Executor | str | None
    folds: int | None
    started: float

    @classmethod
    def of(cls, arguments: SearchArguments) -> "Search":
        given: dict[str, Any] = dict(checked(arguments, SearchArguments))
        goal = threshold_goal(
            given.get("min_recall"), given.get("min_precision"), given.get("best_f1", False)
        )
        if "learners" in given:
            given["learners"] = as_names(given["learners"])
        plain = {name: given[name] for name in given.keys() & SearchOptions.__struct_fields__}
        models = given.get("models", [])
        return cls(
            SearchOptions(**plain, threshold=goal),
            list(models) if isinstance(models, list | tuple) else [models],
            given.get("executor"),
            given.get("folds"),
            given.get("started", time.monotonic()),
        )

    def from_now(self) -> "Search":
        return replace(self, started=time.monotonic())


@dataclass(frozen=True)
class LedgerJournal:
    store: Store
    problem: str

    @property
    def other_looks(self) -> int:
        return self.store.state.looks - len(self._trials())

    def earlier(self) -> Sequence[Entry]:
        stored = (read_arrays(self.store.files, trial.result) for trial in self._trials())
        return [
            (from_stored(one["trial"].tobytes(), Trial), one.get("predictions")) for one in stored
        ]

    def record(self, trial: Trial, predictions: Array | None) -> None:
        arrays = {"trial": np.frombuffer(to_stored(trial), np.uint8), "predictions": predictions}
        event = events.Trial(
            problem=self.problem,
            learner=trial.candidate.learner,
            status=trial.status,
            result=put_arrays(self.store.files, arrays),
        )
        self.store.record(event)

    def _trials(self) -> list[events.Trial]:
        return [one for one in self.store.state.all(events.Trial) if one.problem == self.problem]


def select(store: Store, search: Search, progress: Progress, reuse: bool = False) -> Selected:
    """With `reuse`, a search that has been made with the same options is not taken further."""
    state, fit = store.state, store.state.fit
    is_repeat = reuse and fit and fit.selected.options == search.options and not search.models
    if fit and is_repeat and not state.has_new_rows_since(fit.line):
        return _selected(store, store.files.read_result(fit.selected.result, Selection))
    problem = problem_of(Rows(store), search.folds)
    digest = problem_digest(problem, state)
    earlier = fit if fit and fit.selected.problem == digest and not fit.refit_on else None
    from heldout.selection import search as searching
    from heldout.selection.own import as_own_models

    own_models = as_own_models(search.models)
    record_use(store, "select", *OPEN_PARTS, folded=is_folded(problem))
    selection, model = searching.select(
        problem,
        search.options,
        journal=LedgerJournal(store, digest),
        own_models=own_models,
        executor=search.executor,
        earlier_model=cached_model(store, earlier) if earlier else None,
        started=search.started,
        progress=progress,
    )
    if earlier and earlier.stored.recipe == selection.recipe:
        stored = earlier.stored  # The same model keeps its number, and any test that it has sat.
    else:
        stored = put_model(store, model, selection.winner, problem.target, own_models)
    event = events.Select(
        problem=digest,
        options=search.options,
        folds=search.folds,
        model=stored,
        metric=selection.metric,
        validation=selection.validation,
        result=store.files.put_result(selection),
    )
    store.record(event)
    return _selected(store, selection)


def _selected(store: Store, selection: Selection) -> Selected:
    return Selected(**store.basics(), model=current_fit(store).title, selection=selection)
