"""A study from Python: one method for each command.

The methods import what they need when they are called, which keeps `status` instant.
"""

import os
from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from msgspec.structs import replace

from heldout.display import legible
from heldout.parts import Part
from heldout.results import Progress, no_progress
from heldout.study import results
from heldout.study.arguments import (
    Library,
    SearchArguments,
    SourceArguments,
    SplitArguments,
    as_path,
    column_names,
)
from heldout.study.storage.events import RefitOn
from heldout.study.storage.store import Store, find_study
from heldout.study.views.status import next_steps, status
from heldout.tables.options import GUESS, ReadOptions
from heldout.tables.roles import as_names

if TYPE_CHECKING:
    from heldout.report.record import StudyRecord
    from heldout.scoring.results import Plan
    from heldout.selection.training.monitor import Monitor

Place = str | os.PathLike[str]
Names = str | Sequence[str] | None


class Study:
    """A folder that holds the rows, their parts, and a ledger of everything done with them.

    Wherever a method takes data, that is a path, a glob, a list of paths, or a pandas, Polars or
    Arrow table. `progress` is called as the long steps go on.
    """

    def __init__(
        self, folder: Place | None = None, *, trust: bool = False, progress: Progress = no_progress
    ) -> None:
        self._store = Store(find_study(None if folder is None else as_path(folder)), trust)
        self._progress = progress

    @classmethod
    def create(
        cls,
        folder: Place | None,
        data: Any,
        *,
        progress: Progress = no_progress,
        **arguments: Unpack[SourceArguments],
    ) -> "Study":
        """Split `data` into a new study, or open the one that this same call made before."""
        from heldout.study.dividing.creating import create, default_folder
        from heldout.study.dividing.split_request import SplitRequest

        folder = default_folder(data) if folder is None else as_path(folder)
        create(folder, SplitRequest.of(data, arguments), progress)
        return cls(folder, progress=progress)

    @classmethod
    def open(
        cls, folder: Place | None = None, *, trust: bool = False, progress: Progress = no_progress
    ) -> "Study":
        """With no folder, the only study here. `trust` lets a stranger's models run their code."""
        return cls(folder, trust=trust, progress=progress)

    @property
    def folder(self) -> Path:
        return self._store.folder

    def __repr__(self) -> str:
        return repr(self.status())

    def _repr_html_(self) -> str:
        return self.status()._repr_html_()

    def status(self) -> results.Status:
        """Where the study stands, and what can be done next."""
        self._store.refresh()
        return status(self._store)

    def parts(self) -> results.SplitResult:
        """Each part's size, classes, groups and period, and why the split is as it is."""
        from heldout.study.dividing.account import split_result

        self._store.refresh()
        return split_result(self._store)

    def log(self) -> results.Log:
        from heldout.study.views.log import log_lines

        self._store.refresh()
        return results.Log(**self._store.basics(), log=log_lines(self._store.state))

    def verify(self) -> results.Verification:
        """Check the ledger's chain, every file's hash, and the invariants."""
        from heldout.study.views.verification import verify

        return verify(self.folder)

    def train(self, library: Library = "pandas") -> tuple[Any, Any]:
        """The training rows' features and labels. A pandas frame is indexed by the rows' ids."""
        return self._labelled(Part.TRAIN, library)

    def validation(self, library: Library = "pandas") -> tuple[Any, Any]:
        return self._labelled(Part.VALIDATION, library)

    def train_dev(self, library: Library = "pandas") -> tuple[Any, Any]:
        return self._labelled(Part.TRAIN_DEV, library)

    def test_features(self) -> Any:
        """The test rows without their labels: a pandas frame indexed by the rows' ids."""
        from heldout.study.data.frames import test_features

        self._store.refresh()
        return test_features(self._store)

    def export(self, out: Place, *, reveal: bool = False) -> results.Exported:
        """Write a file for each part. `reveal` includes the test labels, which spends them."""
        from heldout.study.data.exporting import export

        with self._store.writing():
            return self._with_steps(export(self._store, as_path(out), reveal, self._progress))

    def audit(self, *, accept: Names = None, checks: Names = None) -> results.Audited:
        """Look for leaks. `accept` names findings, as `CODE` or `CODE:COLUMN`, not to block on."""
        from heldout.study.seal.auditing import audit

        with self._store.writing():
            audited = audit(self._store, as_names(accept), self._progress, as_names(checks))
            return self._with_steps(audited)

    def select(self, **arguments: Unpack[SearchArguments]) -> results.Selected:
        """Choose a model on the training and validation rows, going on from earlier trials."""
        from heldout.study.modelling.selecting import Search, select

        search = Search.of(arguments)
        with self._store.writing():
            return self._with_steps(select(self._store, search, self._progress))

    def validate(
        self,
        model: Any,
        name: str | None = None,
        *,
        metric: str | None = None,
        min_recall: float | None = None,
        min_precision: float | None = None,
        best_f1: bool = False,
        reading: ReadOptions = GUESS,
    ) -> results.Validated:
        """Score a fitted model, or a file or frame of predictions, on the validation rows."""
        from heldout.scoring.options import threshold_goal
        from heldout.study.modelling.validating import validate

        goal = threshold_goal(min_recall, min_precision, best_f1)
        with self._store.writing():
            return validate(self._store, model, name, metric, goal, reading)

    def monitor(
        self, name: str, *, patience: int = 10, learning_rate: float | None = None
    ) -> AbstractContextManager["Monitor"]:
        """Let a training loop of your own report its losses to the study."""
        from heldout.selection.training.monitor import Monitor
        from heldout.study.modelling.validating import monitored

        return monitored(self._store, str(name), Monitor(patience, learning_rate))

    def test(
        self,
        model: Any = None,
        name: str | None = None,
        *,
        predictions: Any = None,
        again: bool = False,
        accept: Names = None,
        reading: ReadOptions = GUESS,
    ) -> results.Tested:
        """The one final score: of the selected model, a fitted one, or a table of predictions.

        Several may share the sitting, as a list or a dict by name; the first is the headline.
        """
        self._store.refresh()
        seen = len(self._store.state.entries)
        from heldout.study.seal.admitting import SittingRequest, take_test

        request = SittingRequest(
            models=predictions if model is None else model,
            name=name,
            again=again,
            accept=as_names(accept),
            reading=reading,
            seen=seen,
        )
        with self._store.writing():
            return take_test(self._store, request, self._progress)

    def plan(self, **wanted: Any) -> "Plan":
        """The margin that the test rows will give; or, with `margin` or `gain`, the rows needed."""
        from heldout.study.seal.planning import plan

        self._store.refresh()
        return plan(self._store, **wanted)

    def refit(
        self, on: RefitOn = "train+validation", *, force: bool = False
    ) -> results.StudyResult:
        """Fit the chosen model again on more rows, with the same hyperparameters."""
        from heldout.study.modelling.refitting import refit

        with self._store.writing():
            return self._changed(refit(self._store, on, force, self._progress))

    def predict(
        self,
        data: Any,
        out: Place | None = None,
        *,
        log: bool = True,
        accept: Names = None,
        library: Library = "pandas",
        reading: ReadOptions = GUESS,
    ) -> Any:
        """Predictions in the rows' order: written to `out`, or else returned as a frame.

        Rows without a label join the study as pending rows, unless `log` is False.
        """
        from heldout.study.growth.predicting import PredictRequest, predict

        path = None if out is None else as_path(out)
        request = PredictRequest(data, path, log, as_names(accept), library, reading)
        with self._store.writing():
            return predict(self._store, request, self._progress)

    def add(
        self,
        data: Any,
        to: str = "auto",
        *,
        all_new: bool = False,
        accept: Names = None,
        reading: ReadOptions = GUESS,
    ) -> results.Added:
        """Bring new rows into a part, or share them out. Those without a label are pending."""
        from heldout.study.growth.adding import AddRequest, add

        part = None if to == "auto" else Part.named(to)
        request = AddRequest(data, part, all_new, as_names(accept), reading)
        with self._store.writing():
            return self._with_steps(add(self._store, request, self._progress))

    def labels(
        self, data: Any, *, accept: Names = None, reading: ReadOptions = GUESS
    ) -> results.Labelled:
        """Join late labels by id, and score the predictions that were logged for their rows."""
        from heldout.study.growth.labelling import add_labels

        with self._store.writing():
            return self._with_steps(add_labels(self._store, data, as_names(accept), reading))

    def move(self, part: str, to: str, *, force: bool = False) -> results.StudyResult:
        """Give a part's rows a new job."""
        from heldout.study.dividing.moving import move

        with self._store.writing():
            return self._changed(move(self._store, Part.named(part), Part.named(to), force))

    def columns(
        self, add: Any = None, drop: Names = None, *, reading: ReadOptions = GUESS
    ) -> results.StudyResult:
        """Join further features by id, or drop some, keeping the parts and the history."""
        from heldout.study.dividing.columns import change_columns

        dropped = column_names("drop", drop)
        with self._store.writing():
            return self._changed(change_columns(self._store, add, dropped, reading))

    def resplit(
        self, *, forget: Names = None, **arguments: Unpack[SplitArguments]
    ) -> results.SplitResult:
        """Start over from all rows. Options that are not given, or forgotten, stay as they were."""
        from heldout.study.dividing.resplitting import resplit

        with self._store.writing():
            resplit(self._store, arguments, as_names(forget), self._progress)
        return self.parts()

    def record(self) -> "StudyRecord":
        """The facts that the report is made from."""
        from heldout.study.views.reporting import record_of

        self._store.refresh()
        return record_of(self._store)

    def report(self, out: Place | None = None, lang: str | None = None) -> results.Exported:
        """Write the report: HTML, or Markdown if `out` ends in `.md`."""
        from heldout.report.writing import write_report

        path = self._store.report_path if out is None else as_path(out)
        write_report(self.record(), path, lang)
        return results.Exported(**self._store.basics(), files=(legible(path),))

    def _labelled(self, part: Part, library: Library) -> tuple[Any, Any]:
        from heldout.study.data.frames import labelled_frame

        with self._store.writing():
            return labelled_frame(self._store, part, library)

    def _changed(self, notes: Sequence[str]) -> results.StudyResult:
        return self._with_steps(results.StudyResult(**self._store.basics(), notes=tuple(notes)))

    def _with_steps(self, result: results.R) -> results.R:
        return replace(result, next=next_steps(self._store))
