"""A study that a release stored opens, whole, in every later one."""

import json
import shutil
from pathlib import Path

import pytest

from heldout import RefusedError, Study
from heldout.auditing.results import Audit
from heldout.study.modelling.selecting import LedgerJournal
from heldout.study.seal.sittings import read_sitting
from heldout.study.storage import events
from heldout.study.storage.ledger import FORMAT
from heldout.study.storage.store import Store
from tests.study.stored.make import with_calls
from tests.study.tables import QUICK, answers, customers


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_a_stored_study_opens_whole_and_goes_on(tmp_path, version):
    stored = Path(__file__).parent / "stored" / f"format-{version}"
    known = json.loads((stored / "known.json").read_text(encoding="utf-8"))
    study = Study.open(shutil.copytree(stored / "churn.study", tmp_path / "churn.study"))
    assert study.verify().faults == ()
    status = study.status().to_dict()
    assert (status["parts"], status["looks"]) == (known["parts"], known["looks"])
    for now, then in (
        (status["test"]["metrics"], known["metrics"]),
        (status["forward"][0]["metrics"], known["forward"]),
    ):
        assert all(now[name].items() >= estimate.items() for name, estimate in then.items())
    study.report()

    store = Store(study.folder)
    assert all(read_sitting(store, test).rows for test in store.state.all(events.Test))
    assert all(store.files.read_result(one.result, Audit) for one in store.state.all(events.Audit))
    assert all(LedgerJournal(store, one.problem).earlier() for one in store.state.all(events.Trial))

    later = with_calls(customers(40, 2, 2000)).drop("churn")
    assert study.predict(later)["probability_yes"].tolist() == pytest.approx(
        known["said"], abs=0.02
    )
    assert study.add(with_calls(customers(100, 1, 1000))).added == {}
    with pytest.raises(RefusedError, match="spent"):
        study.test(answers(study.test_features().index))
    assert study.select(**QUICK).selection.looks == known["looks"] + 1
