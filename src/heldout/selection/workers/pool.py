"""Hands tasks to executors and gathers their outcomes."""

import time
import uuid
from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cloudpickle

from heldout.errors import InputError
from heldout.selection.fitting.tasks import Outcome, Task
from heldout.selection.own import OwnModel
from heldout.selection.problem import Problem
from heldout.selection.workers.remote import run_task

_POLL_SECONDS = 0.1


@dataclass(eq=False)
class Lane:
    """An executor, and how many tasks it runs at once. It takes none until it has `started`."""

    executor: Executor
    slots: int
    started: Future[Any] | None = None

    @property
    def is_ready(self) -> bool:
        return self.started is None or self.started.done()


class Pool:
    """Runs on executors that someone else owns. Subclasses bring their own."""

    threads = 1
    """How many threads one fit may use."""

    def __init__(self, problem: Problem, own_models: Sequence[OwnModel], lanes: list[Lane]) -> None:
        self.token = uuid.uuid4().hex
        self.lanes = lanes
        self.problem, self.own_models = problem, own_models
        self._running: dict[Future[Outcome | None], tuple[Lane, Task]] = {}

    @cached_property
    def payload(self) -> bytes:
        try:
            return bytes(cloudpickle.dumps((self.problem, self.own_models)))
        except Exception as error:
            raise InputError(
                f"A model cannot be pickled, so it can be neither sent to workers nor kept: "
                f"{error!r}. Make its open files, locks or connections inside `fit` instead."
            ) from error

    @property
    def slots(self) -> int:
        """How many tasks can run at once just now."""
        return max(sum(lane.slots for lane in self.lanes if lane.is_ready), 1)

    @property
    def has_room(self) -> bool:
        return self._free_lane() is not None

    def start(self, task: Task) -> None:
        lane = self._free_lane()
        assert lane is not None
        self._submit(lane, task)

    def finished(self) -> list[tuple[Task, Outcome]]:
        """The tasks that have ended, after waiting a moment for the first to."""
        starting = [lane.started for lane in self.lanes if lane.started and not lane.started.done()]
        if not self._running and not starting:
            time.sleep(_POLL_SECONDS)
        wait([*self._running, *starting], _POLL_SECONDS, FIRST_COMPLETED)
        ended = []
        for future in [future for future in self._running if future.done()]:
            lane, task = self._running.pop(future)
            try:
                outcome = future.result()
            except Exception as error:
                outcome = self.lost(lane, error)
            if outcome is None:
                self._submit(lane, task, self.payload)
            else:
                ended.append((task, outcome))
        return ended

    def lost(self, lane: Lane, error: Exception) -> Outcome:
        """The outcome of a task whose worker gave none."""
        raise InputError(
            f"The workers stopped answering: {error!r}. The finished trials are kept; "
            "mend the workers and run `select` again."
        ) from error

    def abandon(self) -> None:
        """Stop waiting for the tasks that are still running."""
        for future in self._running:
            future.cancel()
        self._running.clear()

    def close(self) -> None:
        self.abandon()

    def _submit(self, lane: Lane, task: Task, payload: bytes | None = None) -> None:
        future: Future[Outcome | None]
        try:
            future = lane.executor.submit(run_task, self.token, task, payload)
        except RuntimeError as error:
            future = Future()
            future.set_exception(error)
        self._running[future] = lane, task

    def _free_lane(self) -> Lane | None:
        busy = [lane for lane, _ in self._running.values()]
        ready = (lane for lane in self.lanes if lane.is_ready)
        return next((lane for lane in ready if busy.count(lane) < lane.slots), None)
