import multiprocessing
import os
import pickle
import subprocess
import sys
import time
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.naive_bayes import GaussianNB

from heldout.errors import InputError
from heldout.selection.fitting.fitter import Fitter
from heldout.selection.fitting.tasks import Task
from heldout.selection.own import OwnModel
from heldout.selection.results import Candidate
from heldout.selection.workers import remote
from heldout.selection.workers.local import LocalPool
from tests.selection.problems import MemoryJournal, curved, essence, searched

SEARCH = {"trials": 8, "learners": ("linear", "boosting")}


@pytest.fixture(scope="module")
def local():
    problem = curved(150, folds=2)
    return problem, essence(searched(problem, **SEARCH)[0])


class TwoMachines(Executor):
    """Runs tasks in turn on two stores of fitters, as two processes would."""

    def __init__(self, monkeypatch):
        self.monkeypatch, self.stores, self.deliveries, self.calls = monkeypatch, [{}, {}], 0, 0

    def submit(self, function, token, task, payload):
        self.deliveries += payload is not None
        self.calls += payload is None
        future = Future()
        with self.monkeypatch.context() as patch:
            patch.setattr(remote, "FITTERS", self.stores[self.calls % 2])
            future.set_result(function(token, task, payload))
        return future


def test_rows_go_to_each_worker_once(local, monkeypatch):
    problem, expected = local
    executor = TwoMachines(monkeypatch)
    assert essence(searched(problem, executor=executor, workers=1, **SEARCH)[0]) == expected
    assert executor.deliveries == 2 and executor.calls > 8


def test_a_closed_executor_is_an_error_and_fails_no_trial(local):
    executor, journal = ThreadPoolExecutor(1), MemoryJournal()
    executor.shutdown()
    with pytest.raises(InputError, match="stopped answering"):
        searched(local[0], journal, executor=executor, **SEARCH)
    assert not journal.entries


def test_what_is_no_executor_is_refused(local):
    with pytest.raises(InputError, match="give `workers`"):
        searched(local[0], executor=4, **SEARCH)


def test_a_crashing_model_takes_only_its_process_down(local):
    class Crash(ClassifierMixin, BaseEstimator):
        def fit(self, X, y):
            os._exit(9)

        predict = fit

    pool = LocalPool(local[0], [OwnModel(Crash())], workers=1, apart=True)
    outcomes = []
    try:
        for candidate in (Candidate("Crash", {}), Candidate("linear", {"penalty": 1.0})):
            while not pool.has_room:
                pool.finished()
            pool.start(Task(candidate, 0))
            while not (ended := pool.finished()):
                pass
            outcomes.append(ended[0][1])
    finally:
        pool.close()
    assert "process died" in outcomes[0].error and outcomes[1].error is None


def test_a_class_with_no_importable_name_comes_back_through_plain_pickle(local):
    class Mine(GaussianNB):
        pass

    outcome = Fitter(local[0], [OwnModel(Mine())]).run(Task(Candidate("Mine", {}), 0))
    assert isinstance(pickle.loads(pickle.dumps(outcome)).model.predictor.estimator, Mine)


def test_a_daemon_process_fits_in_threads(local, monkeypatch):
    monkeypatch.setattr(multiprocessing.current_process(), "daemon", True)
    with closing(LocalPool(local[0], [], workers=2, apart=True)) as pool:
        assert [lane.slots for lane in pool.lanes] == [2]


UNGUARDED = """
import os
from heldout.selection.workers.local import LocalPool
from tests.selection.problems import curved

print("once", flush=True)
pool = LocalPool(curved(60), [], workers=2, apart=True)
pool.lanes[1].started.result()
os._exit(0)
"""


def test_a_worker_does_not_run_the_script_again_and_ends_with_it(tmp_path, pytestconfig):
    (script := tmp_path / "script.py").write_text(UNGUARDED, encoding="utf-8")
    environment = {**os.environ, "PYTHONPATH": str(pytestconfig.rootpath)}
    # The worker shares the script's pipe, which is read until both have ended.
    said = subprocess.check_output(
        [sys.executable, script], stderr=subprocess.STDOUT, env=environment, timeout=300
    )
    assert said.count(b"once") == 1


def test_a_model_too_slow_for_the_budget_is_left_behind():
    class Slow(ClassifierMixin, BaseEstimator):
        def fit(self, X, y):
            time.sleep(3600)

        predict = fit

    selection, _ = searched(curved(time=np.arange(300.0)), own=[Slow()], budget=0.5, workers=1)
    assert selection.trials >= 1
    assert any("no time to finish 'Slow'" in note for note in selection.notes)


def test_a_cluster_that_loses_a_worker_gives_the_local_result(local, tmp_path):
    distributed = pytest.importorskip("distributed")
    problem, expected = local
    cluster = distributed.LocalCluster(
        n_workers=0,
        host="127.0.0.1",
        protocol="tcp",
        dashboard_address=None,
        silence_logs=50,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    )
    address = cluster.scheduler_address
    command = [sys.executable, "-m", "distributed.cli.dask_worker", address, "--host", "127.0.0.1"]
    command += ["--nthreads", "1", "--no-nanny", "--no-dashboard", "--local-directory", tmp_path]
    workers = [subprocess.Popen(command, stderr=subprocess.DEVNULL) for _ in range(2)]

    class Saboteur(MemoryJournal):
        def record(self, trial, predictions):
            super().record(trial, predictions)
            if len(self.entries) == 2:
                workers[0].kill()

    try:
        cluster.wait_for_workers(2, timeout=120)
        selection, _ = searched(problem, Saboteur(), executor=address, **SEARCH)
        assert workers[0].wait(10) and workers[1].poll() is None
    finally:
        for worker in workers:
            worker.kill()
            worker.wait()
        cluster.close()
    assert essence(selection) == expected


@pytest.mark.parametrize("address", ["foo://", "tcp://127.0.0.1:port", "tcp://127.0.0.1:99999"])
def test_a_malformed_address_is_refused_before_any_connection(address, monkeypatch):
    monkeypatch.setattr("heldout.selection.workers.cluster.Client", None)
    with pytest.raises(InputError, match="No Dask scheduler answers"):
        searched(curved(60), executor=address, trials=1)
