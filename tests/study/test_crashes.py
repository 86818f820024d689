"""A kill or a full disk at any moment leaves the earlier state or the later one."""

import errno
import itertools
import multiprocessing
import os
import random
import shutil
import subprocess
import sys
import time

import pytest

from heldout import Study
from heldout.study.storage.disk import drafting
from tests.study.tables import QUICK, answers, customers

LATER = customers(30, 2, 2000)
COMMANDS = {
    "split": lambda study: Study.create(study.folder.with_name("new"), customers(), target="churn"),
    "add": lambda study: study.add(customers(30, 1, 1000)),
    "select": lambda study: study.select(**QUICK | {"trials": 2}),
    "test": lambda study: study.test(answers(study.test_features().index)),
    "labels": lambda study: study.labels(LATER),
}


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prepared") / "s"
    study = Study.create(folder, customers(), target="churn", id="id", folds=0)
    study.select(**QUICK)
    study.audit()
    study.predict(LATER.drop("churn"))
    return folder


def state(folder):
    if not folder.exists():
        return None
    study = Study.open(folder)
    assert study.verify().faults == ()
    status = study.status()
    return status.parts, status.test and status.test.metrics, status.forward


def copy_of(prepared, place, name):
    """A study to run the command on, and the folder that the command changes."""
    study = Study.open(shutil.copytree(prepared, place / "s"))
    return study, place / "new" if name == "split" else study.folder


def before_and_after(prepared, tmp_path, name):
    study, folder = copy_of(prepared, tmp_path / "whole", name)
    earlier = state(folder)
    COMMANDS[name](study)
    return earlier, state(folder)


def run_and_tell(name, folder, pipe):
    study = Study.open(folder)
    pipe.send("started")
    COMMANDS[name](study)
    pipe.send("shown")


@pytest.mark.skipif(os.name == "nt", reason="starting 200 processes needs a fork server")
@pytest.mark.parametrize("name", COMMANDS)
def test_forty_kills_at_random_moments_lose_nothing(prepared, tmp_path, name):
    earlier, later = before_and_after(prepared, tmp_path, name)
    processes = multiprocessing.get_context("forkserver")
    steps = ["dividing.creating", "growth.adding", "modelling.selecting", "seal.admitting"]
    processes.set_forkserver_preload(
        ["pandas", "pytest", "heldout.selection.search", "heldout.selection.learners.linear"]
        + [f"heldout.study.{step}" for step in steps]
    )
    moments, longest, cut_short = random.Random(0), None, 0
    for attempt in range(41):
        study, folder = copy_of(prepared, tmp_path / str(attempt), name)
        ours, theirs = processes.Pipe(duplex=False)
        process = processes.Process(target=run_and_tell, args=(name, study.folder, theirs))
        process.start()
        assert ours.poll(60)
        ours.recv()
        start = time.monotonic()
        # The first run is left to finish, to learn how long one takes.
        ours.poll(60 if longest is None else moments.uniform(0, longest))
        process.kill()
        process.join()
        shown = ours.poll()
        longest = time.monotonic() - start if shown else longest
        cut_short += not shown
        assert state(folder) in ([later] if shown else [earlier, later])
    assert cut_short > 10


@pytest.mark.parametrize("name", COMMANDS)
def test_a_disk_that_fills_at_any_write_loses_nothing(prepared, tmp_path, monkeypatch, name):
    earlier, later = before_and_after(prepared, tmp_path, name)
    for room in itertools.count():
        study, folder = copy_of(prepared, tmp_path / str(room), name)
        syncs = itertools.count()

        def fsync(descriptor, room=room, syncs=syncs):
            if next(syncs) >= room:
                raise OSError(errno.ENOSPC, "No space left on device")

        with monkeypatch.context() as patch:
            patch.setattr(os, "fsync", fsync)
            try:
                COMMANDS[name](study)
            except OSError:
                pass
            else:
                break
        assert state(folder) in (earlier, later)
        COMMANDS[name](Study.open(study.folder))
        assert state(folder) == later
    assert room > 3


def test_a_split_clears_away_the_draft_of_a_killed_one_but_not_of_a_running_one(tmp_path):
    die = "import os, pathlib, heldout.study.storage.disk as d\nwith d.drafting(pathlib.Path()):"
    subprocess.run([sys.executable, "-c", f"{die} os._exit(0)"], cwd=tmp_path, check=True)
    (left,) = tmp_path.iterdir()
    (users := tmp_path / ".partial-notes").mkdir()
    with drafting(tmp_path) as running:
        Study.create(tmp_path / "s", customers(), target="churn")
        assert [path.exists() for path in (left, running, users)] == [False, True, True]


def test_two_writers_at_once_both_land(prepared, tmp_path):
    folder = shutil.copytree(prepared, tmp_path / "s")
    before, writers = sum(Study.open(folder).status().parts.values()), []
    for seed in (5, 6):
        customers(40, seed, 1000 * seed).write_csv(path := tmp_path / f"{seed}.csv")
        words = [sys.executable, "-m", "heldout", "add", path, "--study", folder]
        writers.append(subprocess.Popen(words, stdout=subprocess.DEVNULL))
    assert [writer.wait() for writer in writers] == [0, 0]
    assert sum(state(folder)[0].values()) == before + 80
