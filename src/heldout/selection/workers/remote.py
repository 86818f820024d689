"""What runs in a worker. A task names its search by a token, so the rows travel only once."""

import os
import pickle
import signal
import threading
import time
from contextlib import nullcontext
from typing import TYPE_CHECKING

from heldout.selection.calm import calm
from heldout.selection.tasks import Outcome, Task

if TYPE_CHECKING:
    from heldout.selection.bench import Bench

BENCHES: dict[str, "Bench"] = {}
_installed: list[str] = []
_installing = threading.Lock()


def install(token: str, payload: bytes) -> None:
    """Set up a search's bench. Nothing tells us when a search ends, so two are kept at most."""
    from heldout.selection.bench import Bench

    with _installing:
        if token not in BENCHES:
            BENCHES[token] = Bench(*pickle.loads(payload))
            _installed.append(token)
            if len(_installed) > 2:
                BENCHES.pop(_installed.pop(0), None)


def run_task(token: str, task: Task, payload: bytes | None = None) -> Outcome | None:
    """None asks for the task to be sent again, with the rows."""
    if payload is not None:
        install(token, payload)
    bench = BENCHES.get(token)
    if bench is None:
        return None
    # In its own process the search keeps the calm. A fit that outlives it must not prolong that.
    with calm() if token in _installed else nullcontext():
        return bench.run(task)


def serve_quietly(parent: int) -> None:
    """For a local process: leave Ctrl-C and the results' stream to the parent, and end with it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.dup2(2, 1)

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
