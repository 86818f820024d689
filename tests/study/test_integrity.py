"""Edits show, strangers' code does not run, and models outlive the libraries that fitted them."""

import json
import shutil
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression

from heldout import HeldoutError, InputError, RefusedError, Study
from heldout.study.modelling import models
from heldout.study.storage import trust
from heldout.study.storage.files import Files
from heldout.study.views.verification import verify
from tests.study.tables import QUICK, customers


@pytest.fixture(scope="module")
def tested(tmp_path_factory):
    study = Study.create(
        tmp_path_factory.mktemp("whole") / "s", customers(), target="churn", id="id"
    )
    study.select(**QUICK)
    study.test()
    return study.folder


@pytest.fixture
def folder(tested, tmp_path):
    return shutil.copytree(tested, tmp_path / "s")


def test_an_edited_or_missing_file_is_named(folder):
    for path in [*(folder / "files").iterdir(), folder / "head.json", folder / "ledger.jsonl"]:
        content = path.read_bytes()
        path.write_bytes(b"#" + content[1:])
        assert path.name in " ".join(verify(folder).faults)
        path.unlink()
        assert path.name in " ".join(verify(folder).faults)
        path.write_bytes(content)
    assert verify(folder).ok


def test_an_edited_or_missing_line_is_named_and_stops_every_command(folder):
    ledger = folder / "ledger.jsonl"
    lines = ledger.read_bytes().splitlines(keepends=True)
    for at, line in enumerate(lines):
        for instead in ([], [line.replace(b'"at":"2', b'"at":"1')]):
            ledger.write_bytes(b"".join([*lines[:at], *instead, *lines[at + 1 :]]))
            assert f"Line {at + 1} " in verify(folder).faults[0]
            with pytest.raises(RefusedError):
                Study.open(folder)


@given(st.data())
def test_no_change_to_the_ledger_passes_or_crashes(tested, tmp_path_factory, data):
    folder = shutil.copytree(tested, tmp_path_factory.mktemp("fuzz") / "s")
    content = (folder / "ledger.jsonl").read_bytes()
    start = data.draw(st.integers(0, len(content) - 2))
    end = data.draw(st.integers(start + 1, min(start + 40, len(content) - 1)))
    junk = data.draw(
        st.binary(max_size=8).filter(lambda new: new.strip(b"\r") != content[start:end])
    )
    (folder / "ledger.jsonl").write_bytes(content[:start] + junk + content[end:])
    with pytest.raises(HeldoutError):
        Study.open(folder)


def test_a_line_cut_short_by_a_crash_never_counted(folder):
    with (folder / "ledger.jsonl").open("ab") as ledger:
        ledger.write(b'{"format":1,"line":')
    study = Study.open(folder)
    study.add(customers(20, 1, 1000))
    assert study.verify().ok


def test_a_newer_format_is_refused(folder):
    ledger = folder / "ledger.jsonl"
    ledger.write_bytes(ledger.read_bytes().replace(b'{"format":1', b'{"format":99'))
    with pytest.raises(InputError, match="Upgrade heldout"):
        Study.open(folder)


def test_a_ledger_cannot_name_a_file_outside_its_folder(folder):
    ledger = folder / "ledger.jsonl"
    first = json.loads(ledger.read_bytes().splitlines()[0])
    index = folder / "files" / first["event"]["index"]
    index.symlink_to(shutil.move(index, folder.parent))
    assert "is a link" in verify(folder).faults[0]
    first["event"]["index"] = "../../secret"
    ledger.write_text(json.dumps(first) + "\n")
    assert "$.event.index" in verify(folder).faults[0]


def test_a_cell_cannot_name_a_file_outside_the_study(folder):
    (secret := folder.parent / "secret.png").touch()
    for name in (str(secret), "../../secret.png"):
        with pytest.raises(RefusedError, match="outside its folder"):
            Files(folder).path(name)


@pytest.mark.parametrize("refit", [False, True])
def test_after_an_upgrade_the_model_is_rebuilt_from_its_recipe(folder, monkeypatch, refit):
    study, new = Study.open(folder), customers(20, 1, 1000)
    if refit:
        study.refit()
    before = study.predict(new, library="polars")
    study.add(customers(100, 2, 2000))
    upgraded = {**models.versions(), "scikit-learn": "99"}
    monkeypatch.setattr(models, "versions", lambda: upgraded)
    assert study.predict(new, library="polars").equals(before)
    study.predict(new)
    assert [line.event for line in study.log().log].count("rebuild") == 1


def test_a_strangers_pickles_are_not_loaded_without_trust(folder, monkeypatch):
    study, new = Study.open(folder), customers(20, 1, 1000)
    own = shutil.copytree(folder, folder.with_name("own"))
    Study.open(own).resplit(seed=1)
    monkeypatch.setattr(trust, "_key", lambda: b"the stranger's key")
    Study.open(own).select(trials=1, learners=[], models=LogisticRegression(), workers=1)
    monkeypatch.setattr(trust, "_key", lambda: b"my key")
    with monkeypatch.context() as guarded:
        guarded.setattr(models.pickle, "loads", lambda _: pytest.fail("a pickle was loaded"))
        assert len(study.predict(new)) == 20
        Study.open(own).report()
        with pytest.raises(RefusedError, match="--trust"):
            Study.open(own).predict(new)
    assert len(Study.open(own, trust=True).predict(new)) == 20


def test_status_loads_no_heavy_library(tested):
    program = "import sys; from heldout.cli.app import main; main(); print(*sys.modules)"
    words = [sys.executable, "-c", program, "status", "--study", tested]
    said = subprocess.run(words, capture_output=True, encoding="utf-8", check=True).stdout
    assert "Test score" in said
    assert not {"numpy", "polars", "sklearn"} & set(said.split())
