"""All the cores of this machine, one fit to each."""

import signal
import sys
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import ExitStack, contextmanager
from multiprocessing import Pipe, current_process, resource_tracker
from threading import Thread
from typing import Any

from joblib.externals.loky import ProcessPoolExecutor, cpu_count

from heldout.selection.fitting.tasks import Outcome
from heldout.selection.own import OwnModel
from heldout.selection.problem import Problem
from heldout.selection.workers.pool import Lane, Pool
from heldout.selection.workers.remote import install, start_local_worker

# Past this, fits spend their time outside Python, and threads can share one copy of the rows.
_MOST_CELLS_FOR_PROCESSES = 5_000_000
_MOST_CELLS_AT_ONCE = 400_000_000
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS"), "1")


class LocalPool(Pool):
    """Small fits hold Python's lock for much of their time, so a long search runs them `apart`.

    Processes take a second to start, and meanwhile one thread is at work already. With users'
    models there is no such thread: a process can be ended when time is up, and can crash alone.
    """

    def __init__(
        self, problem: Problem, own_models: Sequence[OwnModel], workers: int | None, apart: bool
    ) -> None:
        super().__init__(problem, own_models, [])
        cells = problem.features.height * problem.features.width
        slots = workers or min(cpu_count(), max(_MOST_CELLS_AT_ONCE // cells, 2))
        self.threads = 1 if workers else max(cpu_count() // slots, 1)
        in_threads = slots
        if not own_models:  # Threads also share the n-grams that the built-in learners read.
            cells += round(problem.features.height * problem.text_size)
        # A worker of the user's own `multiprocessing.Pool` may start no processes.
        if apart and cells <= _MOST_CELLS_FOR_PROCESSES and not current_process().daemon:
            in_threads = 0 if own_models else 1
        self._threads, self._lifeline = _Threads(), Pipe(duplex=False)
        self.lanes = [Lane(self._threads, in_threads)]
        self.lanes += [self._process() for _ in range(slots - in_threads)]

    def lost(self, lane: Lane, error: Exception) -> Outcome:
        if lane.executor is self._threads:
            raise error
        self.lanes[self.lanes.index(lane)] = self._process()
        _end(lane)
        if isinstance(error, BrokenExecutor):
            return Outcome(0, error="Its process died: it crashed, or ran out of memory.")
        return Outcome(0, error=f"Its fit could not be sent back: {error!r}")

    def abandon(self) -> None:
        """A process that is still busy is ended, and a thread takes its place."""
        for lane in {lane for lane, _ in self._running.values()} - {self.lanes[0]}:
            _end(lane)
            self.lanes.remove(lane)
            self.lanes[0].slots += 1
        self._running.clear()

    def close(self) -> None:
        for lane in self.lanes[1:]:
            _end(lane)
        for end in self._lifeline:
            end.close()
        self._threads.join(0.2)

    def _process(self) -> Lane:
        executor = ProcessPoolExecutor(
            1, initializer=start_local_worker, initargs=self._lifeline[:1], env=_ONE_THREAD
        )
        with _ctrl_c_held_back():
            return Lane(executor, 1, executor.submit(install, self.token, self.payload))


@contextmanager
def _ctrl_c_held_back() -> Iterator[None]:
    """A process inherits this, and so prints no traceback if Ctrl-C comes while it starts."""
    with ExitStack() as undo:
        if sys.platform != "win32":
            resource_tracker.ensure_running()  # Its start would let Ctrl-C through again.
            before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            undo.callback(signal.pthread_sigmask, signal.SIG_SETMASK, before)
        yield


def _end(lane: Lane) -> None:
    # Where neither psutil nor pgrep is installed, loky warns that it can kill only the worker.
    with warnings.catch_warnings(action="ignore"):
        lane.executor.shutdown(kill_workers=True)  # type: ignore[call-arg]


class _Threads(Executor):
    """Unlike a ThreadPoolExecutor's, these threads do not hold up Python's exit."""

    def __init__(self) -> None:
        self._threads: list[Thread] = []

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        future: Future[Any] = Future()
        future.set_running_or_notify_cancel()

        def work() -> None:
            try:
                future.set_result(fn(*args, **kwargs))
            except BaseException as error:
                future.set_exception(error)

        thread = Thread(target=work, daemon=True)
        self._threads = [*filter(Thread.is_alive, self._threads), thread]
        thread.start()
        return future

    def join(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        for thread in self._threads:
            thread.join(max(deadline - time.monotonic(), 0))
