"""Audit any existing split: files, frames or folders of images."""

import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl
from msgspec.structs import replace

from heldout.auditing.results import Audit
from heldout.auditing.runner import chosen_checks, run_checks
from heldout.auditing.subject import Subject
from heldout.errors import InputError
from heldout.parts import Part
from heldout.results import Progress, no_progress
from heldout.splitting.options import Duration, duration_text
from heldout.splitting.table_split import without_row_names
from heldout.tables.formats.image_folder import is_image_folder, read_image_folder
from heldout.tables.labels import infer_target
from heldout.tables.options import ReadOptions
from heldout.tables.reading import read_table
from heldout.tables.roles import Roles, Task, as_names, group_keys
from heldout.tables.zeros import with_lost_zeros

Names = str | Sequence[str] | None


def audit(
    train: Any,
    test: Any,
    validation: Any = None,
    *,
    target: str | None = None,
    group: Names = None,
    known_groups: bool = False,
    time: str | None = None,
    horizon: Duration | None = None,
    label_time: str | None = None,
    id: str | None = None,
    drop: Names = None,
    task: Task | None = None,
    positive: object = None,
    checks: Names = None,
    group_pattern: str | None = None,
    reading: ReadOptions | None = None,
    progress: Progress = no_progress,
) -> Audit:
    """Look for leaks in a split, and say what each one costs.

    Parameters
    ----------
    train, test, validation
        Paths, pandas, Polars or Arrow tables, or folders of images with a subfolder for each
        class. The test rows need no labels.
    target
        The column to predict. Without one, nothing can be priced.
    group, known_groups, time, horizon, label_time, id, drop, task, positive
        What is known of the columns, as for `split`.
    checks
        The codes of the findings to look for. By default, all.
    group_pattern
        For images: a regular expression that reads the group from a file's name.
    """
    chosen_checks(checks)
    given = {Part.TRAIN: train, Part.VALIDATION: validation, Part.TEST: test}
    sources = {part: source for part, source in given.items() if source is not None}
    if train is None or len(sources) < 2:
        raise InputError("An audit compares parts: give the training rows and the test rows.")
    if is_image_folder(train):
        return run_checks(_image_subject(sources, group_pattern, known_groups), checks, progress)
    if group_pattern is not None:
        raise InputError("A group pattern is for folders of images. For a table, name a --group.")
    roles = Roles(
        target=target,
        known_groups=known_groups,
        time=time,
        horizon=duration_text(horizon),
        label_time=label_time,
        id=id,
        drop=as_names(drop),
    )
    parts, roles = _tables(sources, roles, as_names(group), reading or ReadOptions())
    learnt = None if target is None else infer_target(parts[Part.TRAIN][target], task, positive)
    return run_checks(Subject(parts, roles, learnt, in_study=False), checks, progress)


def _tables(
    sources: dict[Part, Any], roles: Roles, group: Sequence[str], reading: ReadOptions
) -> tuple[dict[Part, pl.DataFrame], Roles]:
    times = [name for name in (roles.time, roles.label_time) if name is not None]
    read = partial(read_table, options=reading, groups=group, times=times, dropped=roles.drop)
    first = read(sources[Part.TRAIN])
    roles = replace(roles, groups=group_keys(group, first.columns))
    roles.check(first.columns, first.name)
    roles = without_row_names(roles, first)
    # Labels are read as they come, so that a mismatch is a finding rather than an error.
    like = [column for column in first.layout.columns if column.name != roles.target]
    parts = {}
    for part, source in sources.items():
        table = first
        if part != Part.TRAIN:
            table = with_lost_zeros(read(source, like=like), first, first.values)
        Roles(groups=roles.groups, time=roles.time).check(table.columns, table.name)
        parts[part] = table.frame()
        if parts[part].is_empty():
            raise InputError(f"{table.name} has no rows. Give the {part} rows of the split.")
        if not set(table.columns) & set(first.columns) - {roles.target}:
            raise InputError(
                f"{table.name} has none of the columns of {first.name}. Check that both have a "
                "header, or that neither has."
            )
    return parts, roles


def _image_subject(sources: dict[Part, Any], pattern: str | None, known_groups: bool) -> Subject:
    parts = {part: _images(part, source, pattern) for part, source in sources.items()}
    groups = (("group",),) if pattern else ()
    roles = Roles(target="label", groups=groups, known_groups=known_groups, id="file")
    target = infer_target(parts[Part.TRAIN]["label"])
    return Subject(parts, roles, target, image_column="path", in_study=False)


def _images(part: Part, source: Any, group_pattern: str | None) -> pl.DataFrame:
    if not is_image_folder(source):
        raise InputError(
            f"The training rows are a folder of images, so give a folder for {part} too."
        )
    flat = part != Part.TRAIN and not any(entry.is_dir() for entry in Path(source).iterdir())
    images = read_image_folder(source, group_pattern, labelled=not flat)
    return images.with_columns(path=f"{source}{os.sep}" + pl.col("file"))
