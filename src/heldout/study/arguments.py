"""The options of `split`, `resplit` and `select`, as a Python caller gives them."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Literal, TypedDict, TypeVar, cast

import msgspec
from msgspec.structs import replace

from heldout.errors import InputError, check_name
from heldout.splitting.options import (
    Duplicates,
    Duration,
    Scheme,
    SplitOptions,
    ValidationFrom,
    duration_text,
    parse_sizes,
)
from heldout.tables.options import ReadOptions
from heldout.tables.roles import Roles, Task, as_names, group_keys

Library = Literal["pandas", "polars"]
A = TypeVar("A")
_ONE_COLUMN = ("target", "id", "time", "label_time")
_SEVERAL_COLUMNS = ("drop", "group", "stratify")
_SIMPLE_TYPES = (bool, *(kind | None for kind in (bool, int, float, str, ReadOptions)))
_DURATIONS = ("horizon", "embargo", "window")
FORGETTABLE = {
    "group": {"groups": (), "known_groups": False},
    "known-groups": {"known_groups": False},
    "time": {"time": None, "horizon": None, "label_time": None, "embargo": None},
    "stratify": {"stratify": ()},
    "drop": {"drop": ()},
}


class SplitArguments(TypedDict, total=False):
    """Each is the command line's option of the same name. None leaves it as it is."""

    target: str | None
    task: Task | None
    positive: object
    id: str | None
    drop: str | Sequence[str] | None
    group: str | Sequence[str] | None
    known_groups: bool | None
    time: str | None
    horizon: Duration | None
    label_time: str | None
    embargo: Duration | None
    stratify: str | Sequence[str] | None
    sizes: str | Sequence[float] | None
    seed: int | None
    duplicates: Duplicates | None
    near_duplicates: bool | None
    folds: int | None
    scheme: Scheme | None
    repeats: int | None
    window: Duration | None


class SourceArguments(SplitArguments, total=False):
    """Those that only a first split can take."""

    test_data: Any
    validation_from: ValidationFrom | None
    group_pattern: str | None
    reading: ReadOptions | None


class SearchArguments(TypedDict, total=False):
    """`models` are your own: estimators, `OwnModel`s, `TorchModel`s or `module:object` names.

    `executor` is a `concurrent.futures` executor, or the address of a Dask scheduler. The budget
    counts from `started`, a reading of `time.monotonic`, or else from the call.
    """

    budget: float | None
    trials: int | None
    metric: str | None
    min_recall: float | None
    min_precision: float | None
    best_f1: bool
    best_possible: float | None
    learners: Sequence[str] | None
    models: Any
    workers: int | None
    executor: Any
    folds: int | None
    started: float | None


def as_path(place: object) -> Path:
    if not isinstance(place, str | os.PathLike):
        raise InputError(f"A path is needed here, but a {type(place).__name__} was given.")
    return Path(place).expanduser()


def checked(arguments: Any, kind: type[A]) -> A:
    """The arguments that were given, each of its declared type."""
    hints = kind.__annotations__
    for name in arguments:
        check_name("option", name, hints)
    given = {name: value for name, value in arguments.items() if value is not None}
    return cast(A, {name: _typed(name, value, hints[name]) for name, value in given.items()})


def column_names(option: str, value: Any) -> tuple[str, ...]:
    """One name or several. pandas may have numbers for names."""
    names = [] if value is None else [value] if _is_one(value) else list(value)
    if hasattr(value, "shape") and len(set(names)) < len(names):
        raise _not_a_name(option)
    return tuple(map(str, names))


def _typed(option: str, value: Any, hint: Any) -> Any:
    if option in _SEVERAL_COLUMNS:
        return column_names(option, value)
    if option in _ONE_COLUMN:
        if not _is_one(value):
            raise _not_a_name(option)
        return str(value)
    if hint not in _SIMPLE_TYPES:
        return value
    try:
        return msgspec.convert(getattr(value, "item", lambda: value)(), hint, strict=False)
    except ValueError as error:
        raise InputError(f"{option} cannot be {value!r:.50}. {error}.") from None


def _is_one(value: Any) -> bool:
    return isinstance(value, str) or not isinstance(value, Iterable)


def _not_a_name(option: str) -> InputError:
    return InputError(
        f"{option} takes the name of a column. Put its values in the table, and give its name."
    )


def with_arguments(
    roles: Roles,
    options: SplitOptions,
    arguments: SplitArguments,
    columns: Sequence[str],
) -> tuple[Roles, SplitOptions]:
    """Roles and options with checked arguments laid over them. Groups and drops add up."""
    given: dict[str, Any] = dict(arguments)
    given |= {name: duration_text(given[name]) for name in _DURATIONS if name in given}
    given["groups"] = _joined(roles.groups, group_keys(given.get("group"), columns))
    given["drop"] = _joined(roles.drop, as_names(given.get("drop")))
    given["stratify"] = _joined(roles.stratify, as_names(given.get("stratify")))
    given["sizes"] = parse_sizes(given.get("sizes")) or options.sizes
    return (
        replace(roles, **{name: given[name] for name in given.keys() & Roles.__struct_fields__}),
        replace(
            options, **{name: given[name] for name in given.keys() & options.__struct_fields__}
        ),
    )


def without(roles: Roles, forget: Sequence[str]) -> Roles:
    for name in forget:
        check_name("option to forget", name, FORGETTABLE)
        roles = replace(roles, **FORGETTABLE[name])  # type: ignore[arg-type]
    return roles


def _joined(earlier: tuple[Any, ...], later: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(dict.fromkeys((*earlier, *later)))
