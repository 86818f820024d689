"""A Dask cluster, by its scheduler's address."""

import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from distributed import Client, KilledWorker, WorkerPlugin
from distributed.comm import resolve_address

from heldout.errors import InputError
from heldout.selection.fitting.tasks import Outcome, Task
from heldout.selection.own import OwnModel
from heldout.selection.problem import Problem
from heldout.selection.workers.pool import Lane, Pool
from heldout.selection.workers.remote import FITTERS, install

_SECONDS_TO_CONNECT = 5
_SECONDS_WITHOUT_WORKERS = 30
_LAST_PORT = 65535


class _Rows(WorkerPlugin):  # type: ignore[misc]
    """The scheduler gives a plugin to each worker once, to those that join later as well."""

    def __init__(self, token: str, payload: bytes) -> None:
        self.name, self.payload = token, payload

    def setup(self, worker: Any) -> None:
        install(self.name, self.payload)

    def teardown(self, worker: Any) -> None:
        if fitter := FITTERS.pop(self.name, None):
            fitter.cancelled.set()


def _check_address(address: str) -> None:
    """The system would wrap a port that is too large round to another, and send the rows there."""
    port = address.rpartition(":")[2]
    if port.isdecimal() and not 0 < int(port) <= _LAST_PORT:
        raise ValueError(f"a port is a number from 1 to {_LAST_PORT}")
    resolve_address(address)


class ClusterPool(Pool):
    def __init__(
        self, problem: Problem, own_models: Sequence[OwnModel], address: str, workers: int | None
    ) -> None:
        super().__init__(problem, own_models, [])
        rows = _Rows(self.token, self.payload)
        try:
            _check_address(address)
            self._client = Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(
                f"No Dask scheduler answers at {address!r}: {error}. Start one with "
                "`dask scheduler`, and give the address that it prints."
            ) from error
        try:
            self._client.register_plugin(rows)
        except Exception as error:
            self.close()
            raise InputError(
                f"The cluster at {address!r} could not take the search: {error!r}. Install "
                "the same heldout, and your models' libraries, on the scheduler and each worker."
            ) from error
        self._most = workers
        self.lanes = [Lane(self._client.get_executor(pure=False), 0)]
        self._counted = self._last_manned = time.monotonic()
        self._count_workers()

    def finished(self) -> list[tuple[Task, Outcome]]:
        if time.monotonic() - self._counted > 1:
            self._count_workers()
        return super().finished()

    def lost(self, lane: Lane, error: Exception) -> Outcome:
        if isinstance(error, KilledWorker):
            return Outcome(0, error="Each worker that ran it died.")
        return super().lost(lane, error)

    def close(self) -> None:
        with suppress(Exception):
            self._client.unregister_worker_plugin(self.token)
        self._client.close()

    def _count_workers(self) -> None:
        lane, self._counted = self.lanes[0], time.monotonic()
        try:
            threads = sum(self._client.nthreads().values())
        except Exception as error:
            super().lost(lane, error)
        lane.slots = min(threads, self._most or threads)
        if threads:
            self._last_manned = self._counted
        elif self._counted - self._last_manned > _SECONDS_WITHOUT_WORKERS:
            raise InputError(
                "The Dask scheduler has no workers. The finished trials are kept; start some with "
                "`dask worker ADDRESS` and run `select` again."
            )
