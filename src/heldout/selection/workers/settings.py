"""The settings of the process while candidates are fitted."""

import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, redirect_stdout
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

_changes = ExitStack()
_holders = 0
_lock = threading.Lock()


@contextmanager
def fitting_settings() -> Iterator[None]:
    """No warnings, no printing among the results, and one thread for linear algebra.

    Sums are then made in one order, so a fit is the same on any worker. All three are settings
    of the whole process, so the first thread in makes them and the last one out undoes them.
    """
    global _holders
    with _lock:
        if not _holders:
            _changes.enter_context(_libraries().limit(limits=1, user_api="blas"))
            _changes.enter_context(warnings.catch_warnings(action="ignore"))
            _changes.enter_context(redirect_stdout(sys.stderr))
        _holders += 1
    try:
        with openmp_threads(1):
            yield
    finally:
        with _lock:
            _holders -= 1
            if not _holders:
                _changes.close()


def openmp_threads(count: int) -> AbstractContextManager[Any]:
    """OpenMP's threads, which each thread sets for itself."""
    limit: AbstractContextManager[Any] = _libraries().select(user_api="openmp").limit(limits=count)
    return limit


@cache
def _libraries() -> Any:
    return ThreadpoolController()
