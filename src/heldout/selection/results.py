"""What a search leaves behind: trials, the winner's recipe and the leaderboard."""

from typing import Any, Literal

from msgspec import Struct, json

from heldout.display import Block, Grid, Heading, Line, Words
from heldout.phrases import Phrase, number
from heldout.results import Result
from heldout.scoring.catalogue import METRICS, display_name
from heldout.scoring.results import Estimate, Score, Threshold
from heldout.selection.diagnosis.results import Explanation
from heldout.selection.training.results import TrainingCurve

Params = dict[str, Any]
Status = Literal["finished", "dropped", "failed"]
"""A candidate is `dropped` if its first fold shows it to be hopeless, or if time runs out."""

_SHOWN_ROWS = 12


class Candidate(Struct, frozen=True, omit_defaults=True):
    """A learner and its hyperparameters, as plain JSON values."""

    learner: str
    params: Params
    fingerprint: str | None = None
    """For a user's own model: tells it from another of the same name."""
    rows: int | None = None
    """The most training rows that a fit may use, where the budget does not allow for all."""

    @property
    def key(self) -> bytes:
        """The same for equal candidates, which their `params` keep from being hashed."""
        return json.encode(self, order="sorted")


class LossCurve(Struct, frozen=True, kw_only=True):
    """The loss on training and on held-out rows in one fold, at some of the steps."""

    unit: Literal["round", "epoch"]
    steps: tuple[int, ...]
    train: tuple[float | None, ...]
    validation: tuple[float | None, ...]
    stop: int
    """The stopping point, which is one of `steps`."""


class Trial(Struct, frozen=True, kw_only=True):
    """One candidate's look at the validation rows."""

    number: int
    candidate: Candidate
    status: Status
    seconds: float
    """Spent on fitting, summed over the folds."""
    losses: tuple[float, ...] = ()
    """For each fold that ran: the log loss, or the RMSE."""
    steps: tuple[int | None, ...] = ()
    """For each fold that ran: the rounds, trees or epochs kept."""
    curve: LossCurve | None = None
    training: TrainingCurve | None = None
    """A network's verdict on its learning rate, with any range test."""
    error: str | None = None
    cut_short: bool = False
    """Whether the budget ended it early, in which case a later search may try it again."""


class Member(Struct, frozen=True):
    """One candidate in a recipe, with its share of the prediction and its stopping points."""

    candidate: Candidate
    weight: float
    steps: tuple[int | None, ...]


class Recipe(Struct, frozen=True, kw_only=True):
    """All the choices that make a model. With the rows and the seed, they make it again."""

    members: tuple[Member, ...]
    threshold: float | None = None
    shares: tuple[float, ...] = ()
    """For balanced accuracy: the classes' shares, by which probabilities are divided to decide."""

    @property
    def own_models(self) -> list[str]:
        """The names of the user's models without which it cannot be fitted."""
        candidates = (member.candidate for member in self.members)
        return sorted({one.learner for one in candidates if one.fingerprint is not None})

    @property
    def learner_shares(self) -> dict[str, float]:
        shares: dict[str, float] = {}
        for member in self.members:
            name = member.candidate.learner
            shares[name] = shares.get(name, 0) + member.weight
        return shares

    def __str__(self) -> str:
        if len(self.members) == 1:
            return settings_text(self.members[0].candidate.params)
        return ", ".join(f"{share:.0%} {name}" for name, share in self.learner_shares.items())


class Standing(Struct, frozen=True, kw_only=True):
    """A row of the leaderboard. The baseline and the ensemble have no trial number."""

    name: str
    trial: int | None = None
    params: Params = {}
    status: Status = "finished"
    validation: Estimate | None = None
    seconds: float | None = None
    winner: bool = False
    weight: float = 0
    """Its share of the winning model."""
    curve: LossCurve | None = None
    error: str | None = None


class Selection(Result, frozen=True, kw_only=True):
    """The winner of a search, what its validation score is worth, and the also-rans."""

    metric: str
    winner: str
    trials: int
    """Candidates tried on these rows and folds, in this run and earlier ones."""
    validation: Estimate
    """The winner's score. Its interval is widened for the number of `looks`."""
    corrected: float | None
    diagnosis: list[str]
    looks: int
    """All candidates that have seen these validation rows."""
    new_trials: int
    folds: int
    seconds: float
    recipe: Recipe
    score: Score
    """The winner's held-out predictions, scored in full."""
    leaderboard: list[Standing]
    """Best first, with plain 95% intervals."""
    explanation: Explanation | None = None
    threshold: Threshold | None = None
    curve: LossCurve | None = None
    """Of the winner's weightiest member that learns by steps."""
    training: TrainingCurve | None = None
    """The range test or the verdict on the learning rate, of the best network that has one."""
    notes: tuple[Phrase, ...] = ()

    def leaders(self, count: int) -> list[Standing]:
        """The first rows of the leaderboard, the winner's, and each learner's best."""
        bests = {row.name: row for row in reversed(self.leaderboard)}
        rows = enumerate(self.leaderboard)
        return [row for at, row in rows if at < count or row.winner or row is bests[row.name]]

    def summary_blocks(self) -> list[Block]:
        """The few lines that `heldout run` has room for."""
        verdicts = [one.line() for one in self.explanation.verdicts] if self.explanation else []
        return [Heading("Model"), Grid([], self._facts()), *verdicts, *map(Line, self.notes)]

    def blocks(self) -> list[Block]:
        explanation = self.explanation.blocks() if self.explanation else []
        model: list[Block] = [Heading("Model"), Grid([], self._facts()), *map(Line, self.notes)]
        return [*self._leaderboard_blocks(), *model, *explanation]

    def _facts(self) -> list[list[Words]]:
        way = "higher" if METRICS[self.metric].higher_is_better else "lower"
        name, baseline = display_name(self.metric), self.score.baseline.get(self.metric)
        rows = f"{self.score.rows:,} rows" + (f" in {self.folds} folds" if self.folds > 1 else "")
        tried = f"{self.trials:,} candidate{'s' * (self.trials != 1)} on {rows}"
        made_of = f" ({self.recipe})" if len(self.recipe.members) > 1 else ""
        facts: list[list[Words]] = [
            ["winner", self.winner + made_of],
            ["tried", f"{tried}, {self.seconds:.1f} s"],
            ["validation", f"{name} {self.validation}; {way} is better"],
        ]
        if self.corrected is not None and self.looks > 1:
            luck = f"without the luck of being the best of {self.looks:,}"
            facts.append(["corrected", f"{number(self.corrected)}, {luck}"])
        if baseline is not None:
            facts.append(["baseline", f"{number(baseline.value)}, from ignoring every column"])
        if self.threshold is not None:
            chosen = f"{number(self.threshold.value)}, chosen for {self.threshold.goal}"
            facts.append(["threshold", chosen + ("" if self.threshold.met else " (not reached)")])
        return facts

    def _leaderboard_blocks(self) -> list[Block]:
        shown = self.leaders(_SHOWN_ROWS)
        header = ["", "model", display_name(self.metric), "95% interval", "settings"]
        blocks: list[Block] = [Heading("Leaderboard"), Grid(header, [_cells(row) for row in shown])]
        if hidden := len(self.leaderboard) - len(shown):
            blocks.append(Line(f"... and {hidden:,} more; --json lists them all."))
        return blocks


def settings_text(params: Params) -> str:
    return ", ".join(f"{name} {_setting(name, value)}" for name, value in params.items())


def _setting(name: str, value: Any) -> str:
    if isinstance(value, float):
        return f"{float(f'{value:.3g}'):g}"
    # With no learning rate, a range test finds one.
    return "auto" if value is None and name in ("rate", "learning_rate") else str(value)


def _cells(row: Standing) -> list[Words]:
    settings = row.error or settings_text(row.params)
    settings = settings if len(settings) <= 52 else settings[:49] + "..."
    if row.validation is None:
        return ["", row.name, row.status, "", settings]
    value, interval = number(row.validation.value), row.validation.interval()
    return ["*" if row.winner else "", row.name, value, interval, settings]
