"""The trials that a search knows of, and the fits that it still holds."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from heldout.numeric import Array
from heldout.selection.choosing.scorer import Scorer
from heldout.selection.encoding.features import Features
from heldout.selection.fitting.tasks import Task
from heldout.selection.journal import Entry, Journal
from heldout.selection.model import FoldModel, Model
from heldout.selection.recipes import final_tasks
from heldout.selection.results import Trial

_KEPT_OF_A_LEARNER = 4
# Forests are by far the largest models: each can take 200 MB over five folds.
_KEPT = {"extra_trees": 2}


@dataclass(frozen=True, eq=False)
class Tried:
    """A trial, with its predictions if it finished."""

    trial: Trial
    values: Array | None = None
    rank: tuple[float, float] = (math.inf, math.inf)

    @property
    def learner(self) -> str:
        return self.trial.candidate.learner


class History:
    def __init__(
        self,
        journal: Journal,
        earlier: Sequence[Entry],
        scorer: Scorer,
        usable: Mapping[str, str | None],
    ) -> None:
        """`usable` names the learners of this search, each with its fingerprint."""
        self._journal, self._scorer, self._usable = journal, scorer, usable
        earlier = sorted(earlier, key=lambda entry: entry[0].number)
        self.all = [self._scored(*entry) for entry in earlier]
        self.earlier, self._other_looks = len(self.all), journal.other_looks
        # If nothing worked, the cause may lie outside the models, and have been mended since.
        in_vain = not self.shortlist
        self._worth_a_retry = {tried for tried in self.all if in_vain or tried.trial.cut_short}
        self.fits: dict[tuple[bytes, int, int | None], FoldModel] = {}
        self._features: dict[tuple[int, int | None], Features] = {}

    @property
    def relevant(self) -> list[Tried]:
        """The trials of this search's learners, as these are now."""
        usable = self._usable.items()
        return [one for one in self.all if (one.learner, one.trial.candidate.fingerprint) in usable]

    @property
    def settled(self) -> list[Tried]:
        """Those that need not be tried again."""
        return [tried for tried in self.relevant if tried not in self._worth_a_retry]

    @property
    def shortlist(self) -> list[Tried]:
        """The best few of each learner, best first: all that can be part of the winner."""
        places: defaultdict[str, int] = defaultdict(int)
        chosen = []
        for tried in best_first(self.relevant):
            places[tried.learner] += 1
            if places[tried.learner] <= _KEPT.get(tried.learner, _KEPT_OF_A_LEARNER):
                chosen.append(tried)
        return chosen

    @property
    def looks(self) -> int:
        """All the candidates that have seen these validation rows."""
        return len(self.all) + self._other_looks

    def add(self, trial: Trial, values: Array | None, fits: Mapping[int, FoldModel]) -> None:
        """`fits` are by fold. Only those of the shortlist are held on to."""
        self._journal.record(trial, values)
        self.all.append(self._scored(trial, values))
        for fold, fit in fits.items():
            self.keep(Task(trial.candidate, fold, steps=trial.steps[fold]), fit)
        wanted = {fit_key(task) for tried in self.shortlist for task in self.tasks(tried)}
        self.fits = {key: fit for key, fit in self.fits.items() if key in wanted}

    def keep(self, task: Task, fit: FoldModel) -> None:
        # Every worker prepares a fold alike, so a model need keep only one copy.
        features = self._features.setdefault((task.fold, task.candidate.rows), fit.features)
        self.fits[fit_key(task)] = FoldModel(features, fit.predictor)

    def adopt(self, model: Model) -> None:
        """Take over the fits of a model that an earlier search made of this problem."""
        for member, fits in zip(model.recipe.members, model.fits, strict=True):
            tasks = final_tasks(member.candidate, member.steps, self._scorer.problem)
            if len(tasks) == len(fits):
                self.fits.update(zip(map(fit_key, tasks), fits, strict=True))

    def tasks(self, tried: Tried) -> list[Task]:
        return final_tasks(tried.trial.candidate, tried.trial.steps, self._scorer.problem)

    def missing(self, tried: Tried) -> list[Task]:
        return [task for task in self.tasks(tried) if fit_key(task) not in self.fits]

    def _scored(self, trial: Trial, values: Array | None) -> Tried:
        return Tried(trial) if values is None else Tried(trial, values, self._scorer.rank(values))


def fit_key(task: Task) -> tuple[bytes, int, int | None]:
    return task.candidate.key, task.fold, task.steps


def best_first(trials: Iterable[Tried]) -> list[Tried]:
    """The finished ones."""
    finished = (tried for tried in trials if tried.values is not None)
    return sorted(finished, key=lambda tried: (tried.rank, tried.trial.number))
