"""What each column of a table is for."""

from collections.abc import Iterable, Sequence
from typing import Literal, get_args

from msgspec import Struct

from heldout.errors import InputError, check_name, unknown_name

Task = Literal["binary", "multiclass", "regression"]


class Roles(Struct, frozen=True, kw_only=True):
    """The columns that a user has named.

    Each entry of `groups` is one key, made of one column or more. Rows that share any key
    are linked.
    """

    target: str | None = None
    groups: tuple[tuple[str, ...], ...] = ()
    known_groups: bool = False
    time: str | None = None
    horizon: str | None = None
    label_time: str | None = None
    embargo: str | None = None
    stratify: tuple[str, ...] = ()
    id: str | None = None
    drop: tuple[str, ...] = ()

    def features(self, columns: Sequence[str]) -> list[str]:
        """The columns that a model may read.

        The name of a group that the model will never meet again tells it nothing. The columns
        of a key such as `lat+lon` mean something by themselves, and stay.
        """
        names = [] if self.known_groups else [key[0] for key in self.groups if len(key) == 1]
        left_out = {self.target, self.id, self.label_time, *self.drop, *names}
        return [column for column in columns if column not in left_out]

    def check(self, columns: Sequence[str], where: str) -> None:
        """Refuse names that the table lacks, and roles that contradict each other."""
        grouping = [column for key in self.groups for column in key]
        others = [*grouping, self.time, self.label_time, self.id, *self.drop]
        for name in (self.target, *others, *self.stratify):
            if name is not None and name not in columns:
                raise unknown_name("column", name, columns, where)
        if self.target is not None and self.target in others:
            raise InputError(
                f"{self.target!r} is the target, so it cannot also be a group, a time, "
                "an id or a dropped column. Name it once."
            )
        if self.time is None and (self.horizon or self.label_time or self.embargo):
            raise InputError("A horizon, a label time or an embargo needs --time COLUMN.")
        if self.horizon and self.label_time:
            raise InputError("--horizon and --label-time both say when a label is known: give one.")
        if self.known_groups and not self.groups:
            raise InputError("--known-groups needs --group COLUMN, to say what the groups are.")


def check_task(task: Task | None) -> None:
    if task is not None:
        check_name("task", task, get_args(Task))


def group_keys(
    group: str | Sequence[str] | None, columns: Sequence[str]
) -> tuple[tuple[str, ...], ...]:
    """Keys from `--group` values: `lat+lon` is two columns, unless a column has that name."""
    return tuple(
        (name,) if name in columns else tuple(piece.strip() for piece in name.split("+"))
        for name in as_names(group)
    )


def key_columns(keys: Iterable[str]) -> list[str]:
    """Every column that these keys may mean, before the table's columns are known."""
    return [name for key in keys for name in (key, *key.split("+"))]


def as_names(names: str | Sequence[str] | None) -> tuple[str, ...]:
    """One name, several or none, as a tuple."""
    return (names,) if isinstance(names, str) else tuple(names or ())
