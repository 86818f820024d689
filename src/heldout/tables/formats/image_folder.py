"""A folder of images by class as a table, and the parts of such a table as folders again."""

import os
import re
import shutil
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import polars as pl

from heldout.errors import InputError, listed
from heldout.tables.digests import file_digest
from heldout.tables.formats.files import parquet_shards

SUFFIXES = "avif bmp gif jfif jpeg jpg pgm png ppm tif tiff webp".split()  # noqa: SIM905
# 1 January 2000: late enough for a ZIP archive to hold it.
_TIMESTAMP = (946_684_800, 946_684_800)
_UNSAFE = re.compile(r'[\x00-\x1f/\\:*?"<>|%]|^\.|[. ]$')
_PART_NAMES = frozenset({"train", "training", "val", "valid", "validation", "test", "testing"})


def is_image_folder(source: object) -> bool:
    """Any folder but one that holds a table, as Parquet files, and no image."""
    if not isinstance(source, str | os.PathLike) or not (folder := Path(source)).is_dir():
        return False
    return not parquet_shards(folder) or any(_image_files(folder, "", frozenset()))


def read_image_folder(
    folder: str | Path, group_pattern: str | None = None, labelled: bool = True
) -> pl.DataFrame:
    """One row for each image in `folder/<class>/`, at any depth, in the order of their paths.

    The columns are `file` (the path within the folder), `image` (a hash of the file's bytes),
    `label` and, given a regular expression to search each file's name for, `group`. Images that
    are not `labelled`, such as an exported test part, need no subfolders and get no `label`.
    """
    folder = Path(folder)
    pattern = None if group_pattern is None else _compiled(group_pattern)
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Give one with a subfolder for each class.")
    try:
        files = sorted(_image_files(folder, "", frozenset()))
        _check_names(folder, files)
        labels = {"label": _labels(folder, files)} if labelled else {}
        groups = {"group": _groups(files, pattern)} if pattern else {}
        with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
            hashes = list(pool.map(file_digest, (folder / file for file in files)))
    except OSError as error:
        raise InputError(
            f"{error.filename} cannot be read ({error.strerror}). Replace it or remove it."
        ) from error
    return pl.DataFrame({"file": files, "image": hashes, **labels, **groups})


def export_images(images: pl.DataFrame, out: Path) -> None:
    """Write `out/<part>/<label>/<id><suffix>`, or `out/<part>/<id>` where the label is hidden.

    `images` has the String columns `source` (the file to read), `suffix`, `part`, `id` and
    `label`, which is null where it is hidden.
    """
    for part in images["part"].unique():
        if (out / part).exists() and (not (out / part).is_dir() or any((out / part).iterdir())):
            raise InputError(
                f"{out / part} already exists, and old images would mix with the new ones. "
                "Remove it, or give another --out."
            )
    # One suffix for all hidden images: a class may be the only one whose camera writes ".JPG".
    hidden = images.filter(pl.col("label").is_null())["suffix"].str.to_lowercase()
    usual = min(hidden.mode(), default="")
    # In the order of the ids, since a folder can be listed in the order it was written.
    for row in images.sort("id").iter_rows(named=True):
        is_hidden = row["label"] is None
        folder = out / row["part"] / ("" if is_hidden else _safe(row["label"]))
        target = folder / f"{_safe(row['id'])}{usual if is_hidden else row['suffix']}"
        try:
            folder.mkdir(parents=True, exist_ok=True)
            # A hard link would share its inode and times with a file in a class's folder,
            # and an edit to the export would change the original.
            shutil.copyfile(row["source"], target)
            os.utime(target, _TIMESTAMP)
        except OSError as error:
            raise InputError(
                f"{row['source']} cannot be copied to {target} ({error.strerror}). "
                "Check that file, or give another --out."
            ) from error


def _image_files(folder: Path, prefix: str, above: frozenset[Path]) -> Iterator[str]:
    """Links to folders are followed, unless they lead back to a folder on the way here."""
    if (real := folder.resolve()) in above:
        return
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.name.startswith(".") or entry.name == "__MACOSX":
                continue
            if entry.is_dir():
                yield from _image_files(Path(entry), f"{prefix}{entry.name}/", above | {real})
            elif Path(entry.name).suffix[1:].lower() in SUFFIXES:
                if not entry.is_file() or not entry.stat().st_size:
                    raise InputError(f"{entry.path} is empty or a broken link. Remove it.")
                yield prefix + entry.name


def _check_names(folder: Path, files: list[str]) -> None:
    if not files:
        raise InputError(
            f"{folder} holds no images ({', '.join(SUFFIXES)}). "
            f"Put them in a subfolder for each class, such as {folder / 'cat' / '1.jpg'}. "
            f"For a table in several files, give a pattern: '{folder / '*.csv'}'."
        )
    if garbled := [file for file in files if re.search("[\ud800-\udfff]", file)]:
        raise InputError(f"These names in {folder} are not UTF-8: {listed(garbled)}. Rename them.")


def _labels(folder: Path, files: list[str]) -> list[str]:
    if loose := [file for file in files if "/" not in file]:
        raise InputError(
            f"These images in {folder} are in no class's subfolder: {listed(loose)}. "
            f"Move each into the subfolder of its class, such as {folder / 'cat'}."
        )
    labels = [file.partition("/")[0] for file in files]
    classes = sorted(set(labels))
    if {name.lower() for name in classes} <= _PART_NAMES and any(f.count("/") > 1 for f in files):
        raise InputError(
            f"{folder} is already split, into {listed(classes)}, which are not classes. "
            "Give one of those folders, or check the split with: heldout audit TRAIN TEST"
        )
    return labels


def _compiled(pattern: str) -> re.Pattern[str]:
    try:
        return re.compile(pattern)
    except re.error as error:
        raise InputError(
            f"The group pattern {pattern!r} is not a regular expression ({error}). "
            "For a name such as patient7_left.jpg, write '^([^_]+)_'."
        ) from error


def _groups(files: list[str], pattern: re.Pattern[str]) -> list[str]:
    """What the pattern's brackets capture, or else all that it matches."""
    # A pattern that asks for a slash is meant for the path, as when each patient has a folder.
    by_path = "/" in re.sub(r"\[\^[^]]*]", "", pattern.pattern)
    groups = []
    for file in files:
        match = pattern.search(file if by_path else file.rpartition("/")[2])
        groups.append("/".join(filter(None, match.groups() or [match[0]])) if match else "")
    if unmatched := [file for file, group in zip(files, groups, strict=True) if not group]:
        raise InputError(
            f"The group pattern {pattern.pattern!r} finds no group in {len(unmatched):,} of "
            f"{len(files):,} names: {listed(unmatched)}. Change the pattern, or rename the files."
        )
    return groups


def _safe(name: str) -> str:
    """A name that is one file's name on every system, with what cannot be percent-encoded."""
    return _UNSAFE.sub(lambda unsafe: f"%{ord(unsafe[0]):02X}", name)
