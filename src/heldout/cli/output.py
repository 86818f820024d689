"""Results to standard output; errors, notes and progress to standard error."""

import json
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from heldout.display import printable
from heldout.errors import HeldoutError
from heldout.results import Progress, Result, no_progress


def show(result: Result, as_json: bool) -> None:
    sys.stdout.write(f"{json.dumps(result.to_dict()) if as_json else result}\n")


def show_notes(notes: Iterable[object]) -> None:
    for note in notes:
        sys.stderr.write(f"{printable(str(note))}\n")


def show_error(error: HeldoutError, as_json: bool) -> None:
    if as_json:
        so_far = error.result.to_dict() if error.result else {}
        sys.stdout.write(f"{json.dumps({**so_far, 'error': str(error)})}\n")
    show_notes(f"heldout: {error}".split("\n"))


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """One bar that follows whatever step is running, where a person is watching."""
    if not sys.stderr.isatty():
        yield no_progress
        return
    from rich import progress
    from rich.console import Console

    with progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
    ) as bar:
        task = bar.add_task("Starting", total=None)

        def update(label: str, done: float, total: float) -> None:
            bar.update(task, description=printable(label), completed=done, total=total)

        yield update
