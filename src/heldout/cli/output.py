"""Results to standard output; errors, notes and progress to standard error."""

import json
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import Any

from heldout.display import printable
from heldout.errors import HeldoutError
from heldout.results import Progress, Result, no_progress

command_line: ContextVar[str] = ContextVar("command_line")
"""The command as it was typed, for advice that adds an option to it."""


def show(result: Result, as_json: bool) -> None:
    _write_out(json.dumps(result.to_dict()) if as_json else str(result))


def show_notes(notes: Iterable[object]) -> None:
    for note in notes:
        sys.stderr.write(f"{printable(str(note))}\n")


def show_error(error: HeldoutError, as_json: bool) -> None:
    if as_json:
        so_far = error.result.to_dict() if error.result else {}
        _write_out(json.dumps({**so_far, "error": str(error)}))
    show_notes(f"heldout: {error}".split("\n"))


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """One bar that follows whatever step is running, where a person is watching."""
    with ExitStack() as stack:
        bars: list[Any] = []

        def update(label: str, done: float, total: float) -> None:
            if not bars:  # Not before, so that a quick command does not pay for it.
                bars.append(stack.enter_context(_bar()))
                bars[0].add_task("")
            bars[0].update(0, description=printable(label), completed=done, total=total)

        yield update if sys.stderr.isatty() else no_progress


def _write_out(text: str) -> None:
    try:
        sys.stdout.write(f"{text}\n")
        sys.stdout.flush()
    except BrokenPipeError:  # The reader, such as `head`, has all that it wants.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _bar() -> Any:
    from rich import progress
    from rich.console import Console

    return progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        console=Console(stderr=True),
        transient=True,
    )
