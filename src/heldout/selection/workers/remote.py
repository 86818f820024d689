"""What runs in a worker. A task names its search by a token, so the rows travel only once."""

import os
import pickle
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from typing import TYPE_CHECKING

from heldout.selection.fitting.tasks import Outcome, Task
from heldout.selection.workers.settings import fitting_settings

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

    from heldout.selection.fitting.fitter import Fitter

FITTERS: dict[str, "Fitter"] = {}
_installed: list[str] = []
_installing = threading.Lock()


@contextmanager
def serving(token: str, fitter: "Fitter") -> Iterator[None]:
    """Let the search's own threads use its fitter. Fits still running at the end are cancelled."""
    FITTERS[token] = fitter
    try:
        yield
    finally:
        FITTERS.pop(token).cancelled.set()


def install(token: str, payload: bytes) -> None:
    """Set up a search's fitter. Nothing tells us when a search ends, so two are kept at most."""
    from heldout.selection.fitting.fitter import Fitter

    with _installing:
        if token not in FITTERS:
            FITTERS[token] = Fitter(*pickle.loads(payload))
            _installed.append(token)
            if len(_installed) > 2:
                FITTERS.pop(_installed.pop(0), None)


def run_task(token: str, task: Task, payload: bytes | None = None) -> Outcome | None:
    """None asks for the task to be sent again, with the rows."""
    if payload is not None:
        install(token, payload)
    fitter = FITTERS.get(token)
    if fitter is None:
        return None
    # In its own process the search holds the settings, and a fit left behind must not prolong them.
    with fitting_settings() if token in _installed else nullcontext():
        return fitter.run(task)


def start_local_worker(lifeline: "Connection") -> None:
    """Leave Ctrl-C and the results' stream to the parent, and end with it.

    The parent holds the other end of `lifeline`, which closes however the parent ends.
    """
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.dup2(2, 1)

    def watch() -> None:
        with suppress(EOFError, OSError):
            lifeline.recv_bytes()
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
