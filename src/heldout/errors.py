"""Every error that heldout raises on purpose."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches

from heldout.results import Result


class HeldoutError(Exception):
    """The base of all of heldout's errors. The message names the cause and the next step."""

    exit_code = 2
    result: Result | None = None
    """What was known when the work stopped. `--json` prints it beside the message."""


class InputError(HeldoutError, ValueError):
    """A file, a value or an option cannot be used as given."""


class RefusedError(HeldoutError):
    """The request is understood, but granting it would make a score dishonest."""

    exit_code = 3


def unknown_name(kind: str, name: object, known: Iterable[str], where: str = "") -> InputError:
    """The error for a misspelt column, metric or the like, with the nearest known name."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    message = f"There is no {kind} {name!r}{f' in {where}' if where else ''}."
    if nearest := get_close_matches(str(name).casefold(), by_folded, n=1, cutoff=0.5):
        return InputError(f"{message} Did you mean {by_folded[nearest[0]]!r}?")
    return InputError(f"{message} Choose one of: {listed(by_folded.values(), most=20)}.")


def check_name(kind: str, name: object, known: Collection[str], where: str = "") -> None:
    if name not in known:
        raise unknown_name(kind, name, known, where)


@contextmanager
def errors_in(where: str) -> Iterator[None]:
    """Put the name of a file before the message of any `InputError`."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{where}: {error}") from None


def listed(values: Iterable[object], most: int = 5) -> str:
    """Users' values for a message: quoted, and cut short if there are many."""
    items = [repr(value) for value in values]
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(items[:most]) + more
