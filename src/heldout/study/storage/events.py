"""What a ledger line can say. These fields are the study format: see docs/study-format.md."""

from typing import Literal

from msgspec import Struct

from heldout.report.record import Standing
from heldout.scoring.results import Estimate
from heldout.selection.options import SearchOptions
from heldout.selection.results import Recipe
from heldout.splitting.options import SplitOptions
from heldout.study.storage.files import FileName
from heldout.tables.options import ReadOptions
from heldout.tables.roles import Roles
from heldout.tables.target import Target

RefitOn = Literal["train+validation", "all"]


class Stored(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Anything that is written into the ledger."""


class RowState(Stored, frozen=True, kw_only=True):
    """Each row's part and uses, a byte a row in `pages`, and what they add up to."""

    pages: tuple[FileName, ...]
    parts: dict[str, int]
    marked: int
    """Rows that are used or spent."""
    sitting: int
    """The test rows that a test would score now."""
    standing: Standing
    """The standing which that test would have."""


class Batch(Stored, frozen=True, kw_only=True):
    """Rows that came together. `offered` and `digest` describe the source they were taken from."""

    source: str
    rows: int
    table: FileName
    layout: FileName
    lacking: tuple[str, ...] = ()
    """Columns of the study that these rows came without, the target aside."""
    offered: int
    digest: str


class Setup(Stored, frozen=True, kw_only=True):
    """How the rows are read, and how they were split."""

    target: Target | None
    roles: Roles
    options: SplitOptions
    reading: ReadOptions
    near_duplicates: bool = False
    two_sources: bool = False
    images: bool = False
    group_pattern: str | None = None


class Spending(Stored, frozen=True, kw_only=True):
    """When, by what and in which study test rows were spent."""

    at: str
    by: str
    study: str


class Pickle(Stored, frozen=True, kw_only=True):
    """Python objects, signed by the user who stored them."""

    file: FileName
    signature: str


class StoredModel(Stored, frozen=True, kw_only=True):
    """The recipe is the record. The fitted model is a cache, good for these `versions` only."""

    number: int
    name: str
    recipe: Recipe
    target: Target
    columns: tuple[str, ...]
    fitted: Pickle
    versions: dict[str, str]
    own_models: Pickle | None = None


class Action(Stored, frozen=True, kw_only=True, tag_field="type", tag=str.lower):
    """An event's `type` is the name of its class in lower case."""


class Split(Action, frozen=True, kw_only=True):
    """The first split, or with no `batches` a new split of the rows already stored."""

    setup: Setup
    batches: tuple[Batch, ...] = ()
    index: FileName
    account: FileName
    inherited: Spending | None = None


class Add(Action, frozen=True, kw_only=True):
    batch: Batch
    index: FileName
    placed: dict[str, int]
    target: Target | None = None
    """Set if the batch brought new classes."""
    inherited: Spending | None = None


class Labels(Action, frozen=True, kw_only=True):
    source: str
    rows: int
    labels: FileName
    columns: dict[str, str]
    """The column that each fact in `labels` belongs to: `label`, and perhaps `label_time`."""
    forward: FileName
    spent: FileName | None = None
    target: Target | None = None


class Move(Action, frozen=True, kw_only=True):
    part: str
    to: str
    rows: int


class Columns(Action, frozen=True, kw_only=True):
    added: tuple[str, ...] = ()
    values: FileName | None = None
    dropped: tuple[str, ...] = ()
    index: FileName


class Audit(Action, frozen=True, kw_only=True):
    findings: int
    blocking: int
    result: FileName


class Accept(Action, frozen=True, kw_only=True):
    findings: tuple[str, ...]


class Use(Action, frozen=True, kw_only=True):
    """Labels are about to serve a search, or to leave the study."""

    by: Literal["select", "export", "python"]
    parts: tuple[str, ...]


class Trial(Action, frozen=True, kw_only=True):
    """`problem` is a digest of the rows, features and folds that the candidate was tried on."""

    problem: str
    learner: str
    status: str
    result: FileName


class Select(Action, frozen=True, kw_only=True):
    problem: str
    options: SearchOptions
    folds: int | None = None
    model: StoredModel
    metric: str
    validation: Estimate
    result: FileName


class Refit(Action, frozen=True, kw_only=True):
    on: RefitOn
    of: int
    model: StoredModel


class Rebuild(Action, frozen=True, kw_only=True):
    """A model was fitted again from its recipe, because its cache could not be used."""

    model: StoredModel


class Validate(Action, frozen=True, kw_only=True):
    name: str
    fingerprint: str
    metric: str
    validation: Estimate
    threshold: float | None = None
    result: FileName


class Monitor(Action, frozen=True, kw_only=True):
    name: str
    result: FileName


class Test(Action, frozen=True, kw_only=True):
    """A sitting of the models in `names`. `model` is set if the first is the study's own."""

    names: tuple[str, ...]
    fingerprints: tuple[str, ...]
    model: int | None = None
    standing: Standing
    metric: str
    value: Estimate
    pooled: Estimate | None = None
    result: FileName
    predictions: FileName
    spent: FileName


class Reveal(Action, frozen=True, kw_only=True):
    spent: FileName


class Predict(Action, frozen=True, kw_only=True):
    """Predictions for rows that had no label yet."""

    model: int
    rows: int
    predictions: FileName
    forward: FileName


Event = (
    Split | Add | Labels | Move | Columns | Audit | Accept | Use | Trial | Select
    | Refit | Rebuild | Validate | Monitor | Test | Reveal | Predict
)  # fmt: skip
