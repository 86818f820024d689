"""The state of the process while candidates are fitted."""

import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, redirect_stdout
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

_changes = ExitStack()
_guests: list[None] = []
_door = threading.Lock()


@contextmanager
def calm() -> Iterator[None]:
    """No warnings, no printing among the results, and one thread for linear algebra.

    Sums are then made in one order, so a fit is the same on any worker. All three are settings
    of the whole process, so the first thread in makes them and the last one out undoes them.
    """
    with _door:
        if not _guests:
            _changes.enter_context(_libraries().limit(limits=1, user_api="blas"))
            _changes.enter_context(warnings.catch_warnings(action="ignore"))
            _changes.enter_context(redirect_stdout(sys.stderr))
        _guests.append(None)
    try:
        with loop_threads(1):
            yield
    finally:
        with _door:
            _guests.pop()
            if not _guests:
                _changes.close()


def loop_threads(count: int) -> AbstractContextManager[Any]:
    """OpenMP's threads, which each thread sets for itself."""
    limit: AbstractContextManager[Any] = _libraries().select(user_api="openmp").limit(limits=count)
    return limit


@cache
def _libraries() -> Any:
    return ThreadpoolController()
