"""`heldout.Folds`: folds for wherever scikit-learn takes `cv=`."""

from collections.abc import Iterator, Sized
from dataclasses import KW_ONLY, dataclass, fields
from itertools import product
from typing import Any

import numpy as np
import polars as pl

from heldout.errors import InputError
from heldout.splitting.folds import Fold, each_fold
from heldout.splitting.inputs.contents import structure_of_contents
from heldout.splitting.inputs.role_arrays import (
    columns_of,
    common_length,
    needs_keys,
    with_group_arrays,
    with_time_arrays,
)
from heldout.splitting.options import Duplicates, Duration, Scheme, SplitOptions, parse_duration
from heldout.splitting.rows.codes import Codes, set_count
from heldout.splitting.rows.index import group_hash
from heldout.splitting.rows.strata import no_strata, quantiles, strata_of
from heldout.splitting.rows.structure import Structure
from heldout.tables.formats.frames import to_polars, with_index_levels
from heldout.tables.labels import encode_labels
from heldout.tables.names import cols
from heldout.tables.reading import read_table
from heldout.tables.roles import Roles, Task, as_names, check_task, group_keys, key_columns
from heldout.tables.target import Target


@dataclass(repr=False, eq=False)
class Folds:
    """Cross-validation that is stratified by `y` and obeys the groups and times it is given.

    Parameters
    ----------
    n_splits, repeats
        The number of folds, and how many times they are drawn afresh.
    scheme
        `"k-fold"`, `"leave-one-group-out"`, or, with a time, `"expanding"` or `"sliding"`.
    group, time, label_time
        Names of columns of `X`. These reach the inner folds of a nested search by themselves.
        Arrays go to `split` instead, as `groups`, `time` and `label_time`.
    horizon, embargo, window
        How long a label takes to be known, a further gap before each fold, and the length of
        a sliding training period.
    stratify, task
        False turns stratifying off. `task="regression"` treats whole numbers as amounts.
    duplicates
        With `"auto"`, copies in `X` stay together, and join their groups; `"together"` does so
        for coincidences too. With `"apart"`, `X` plays no part.
    """

    n_splits: int = 5
    _: KW_ONLY
    seed: int = 0
    repeats: int = 1
    scheme: Scheme = "auto"
    group: str | list[str] | None = None
    known_groups: bool = False
    time: str | None = None
    horizon: Duration | None = None
    label_time: str | None = None
    embargo: Duration | None = None
    window: Duration | None = None
    stratify: bool = True
    task: Task | None = None
    duplicates: Duplicates = "auto"

    def __post_init__(self) -> None:
        SplitOptions(  # Made for its checks alone.
            seed=self.seed,
            folds=self.n_splits or 1,
            scheme=self.scheme,
            repeats=self.repeats,
            window=None if self.window is None else str(self.window),
            duplicates=self.duplicates,
        )
        check_task(self.task)
        for duration in (self.horizon, self.embargo, self.window):
            parse_duration(duration or 0)
        self._check_columns()

    def split(
        self, X: Any, y: Any = None, groups: Any = None, time: Any = None, label_time: Any = None
    ) -> Iterator[Fold]:
        """The positions of each fold's training rows and held-out rows."""
        # A mask or a picture for each row is nothing to stratify by.
        labels = columns_of(y, "y") if len(getattr(y, "shape", ())) <= 2 else []
        structure = self._structure(X, labels, groups, time, label_time)
        return each_fold(
            structure,
            self._strata(labels, len(structure)),
            self.n_splits,
            self.seed,
            scheme=self.scheme,
            repeats=self.repeats,
            window=self.window,
        )

    def get_n_splits(
        self,
        X: Any = None,
        y: Any = None,
        groups: Any = None,
        time: Any = None,
        label_time: Any = None,
    ) -> int:
        if self.scheme != "leave-one-group-out":
            return self.n_splits * self.repeats
        ties = self._structure(X, [], groups, time, label_time).ties()
        if ties is None:
            raise InputError("Leaving one group out needs groups.")
        return set_count(ties)

    def get_metadata_routing(self) -> Any:
        """Ask scikit-learn for whatever `split` can obey."""
        from sklearn.utils.metadata_routing import MetadataRequest

        request = MetadataRequest(owner=self)
        for name in ("groups", "time", "label_time"):
            request.split.add_request(param=name, alias=True)
        return request

    def __repr__(self) -> str:
        values = {field: getattr(self, field.name) for field in fields(self)[1:]}
        told = [f"{field.name}={it!r}" for field, it in values.items() if it != field.default]
        return f"Folds({', '.join([str(self.n_splits), *told])})"

    def _check_columns(self) -> None:
        groups = self.group if isinstance(self.group, list | tuple) else [self.group]
        roles = [("time", self.time), ("time", self.label_time), *product(["group"], groups)]
        for role, name in roles:
            if not isinstance(name, str | None):
                raise InputError(
                    f"Folds takes the name of a {role} column of X, as text. Pass an array to "
                    f"split({'groups' if role == 'group' else role}=...), or through "
                    "scikit-learn's fit or cross_validate."
                )
        if not isinstance(self.stratify, int | np.bool_ | None):
            raise InputError("Folds stratifies by y, so `stratify` is True or False.")

    def _structure(
        self, X: Any, labels: list[pl.Series], groups: Any, time: Any, label_time: Any
    ) -> Structure:
        keys = columns_of(groups, "groups") + _named(X, self.group)
        times = columns_of(time, "time") or _named(X, self.time)
        known = columns_of(label_time, "label_time") or _named(X, self.label_time)
        structure = Structure.plain(common_length([*labels, *keys, *times, *known], _rows(X)))
        # Each group is to have a fold of its own, even if a copy links it to another.
        by_group = self.scheme == "leave-one-group-out"
        if self.duplicates == "together" or (self.duplicates == "auto" and not by_group):
            names = [*as_names(self.group), *as_names(self.label_time)]
            keyed = needs_keys(keys, self.known_groups, times)
            structure = structure_of_contents(X, labels, names, self.duplicates, keyed) or structure
        structure = with_group_arrays(structure, keys, self.known_groups)
        return with_time_arrays(structure, times, known, self.horizon, self.embargo, labels)

    def _strata(self, labels: list[pl.Series], rows: int) -> Codes:
        if not labels or not self.stratify:
            return no_strata(rows)
        if self.task == "regression" and len(labels) == 1:
            return quantiles(encode_labels(labels[0], Target("y", "regression")))
        if self.task is not None:
            labels = [label.cast(pl.String) for label in labels]
        return strata_of(None, None, labels)


def _rows(X: Any) -> int | None:
    if X is None:
        return None
    if shape := getattr(X, "shape", ()):
        return int(shape[0])
    if not isinstance(X, Sized):
        raise InputError(
            f"X must be a frame, an array or a list, but its type is {type(X).__name__}."
        )
    return len(X)


def _named(X: Any, names: str | list[str] | None) -> list[pl.Series]:
    """Columns of `X` by name. A key such as `lat+lon` becomes one column of codes."""
    if not names:
        return []
    if not hasattr(X, "columns"):
        raise InputError(f"Folds is to read {names!r} from X, so X must be a frame with names.")
    X = with_index_levels(X, key_columns(as_names(names)))
    if hasattr(X, "loc") and all(name in X.columns for name in as_names(names)):
        X = X[list(dict.fromkeys(as_names(names)))]  # The other columns need not be converted.
    cells = to_polars(X)
    columns = cells.collect_schema().names()
    keys = group_keys(names, columns)
    Roles(groups=keys).check(columns, "X")
    frames = {
        f"X[{'+'.join(key)}]": read_table(cells.select(cols(key)), groups=key).frame()
        for key in keys
    }
    return [
        (frame.select(group_hash(frame.schema)) if frame.width > 1 else frame)
        .to_series()
        .alias(name)
        for name, frame in frames.items()
    ]
