"""What people pass to `Study` from Python, which no parser has checked."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression

from heldout import InputError, Study
from heldout.study.storage import events
from heldout.study.storage.store import Store
from tests.study.tables import QUICK, customers, daily


@pytest.fixture
def study(tmp_path):
    table = customers().drop("plan").with_columns((pl.col("churn") == "yes").cast(int))
    return Study.create(tmp_path / "s", table, target="churn", id="id")


def test_a_number_can_name_a_model(study):
    model = LogisticRegression().fit(*study.train())
    study.validate(model, name=3)
    with study.monitor(4) as monitor:
        monitor.report(0.5, 0.6)
    study.test(model, name=np.int64(3))
    (scores,) = Study.open(study.folder).status().history
    assert (scores.model, len(scores.tests)) == ("3", 1)


def test_a_line_that_could_not_be_read_again_is_not_written(study):
    store = Store(study.folder)
    with pytest.raises(InputError, match="Nothing was recorded"), store.writing():
        store.record(events.Move(part="test", to="train", rows=1.5))
    assert study.verify().faults == ()


def test_numbers_of_any_type_are_options(study):
    study.select(**QUICK | {"trials": 1.0, "folds": np.int64(3)})
    assert Study.open(study.folder).status().selection.trials == 1
    with pytest.raises(InputError, match="budget cannot be '2s'"):
        study.select(budget="2s")


def test_columns_are_named_as_pandas_names_them(tmp_path):
    frame = customers().to_pandas().set_axis(range(5), axis=1)
    study = Study.create(tmp_path / "s", frame, target=4, id=0, drop=frame.columns[3:4])
    assert list(study.train()[0]) == ["1", "2"]
    for given in ({"target": frame[4]}, {"target": 4, "group": frame[3].to_numpy()}):
        with pytest.raises(InputError, match="takes the name of a column"):
            Study.create(tmp_path / "other", frame, **given)


def test_probabilities_count_however_a_model_gives_them(study):
    model = LogisticRegression().fit(*study.train())
    wanted = study.validate(model).metrics["log_loss"].value
    for answer in (
        model.predict_proba,
        lambda X: model.predict_proba(X)[:, 1:],
        lambda X: pd.DataFrame({"probability_0": model.predict_proba(X)[:, 0]}),
    ):
        assert study.validate(answer).metrics["log_loss"].value == pytest.approx(wanted)


def test_bare_probabilities_of_named_classes_are_not_guessed_at(tmp_path):
    study = Study.create(tmp_path / "s", customers(), target="churn", id="id")
    with pytest.raises(InputError, match="probability_<class>"):
        study.validate(lambda X: np.full((len(X), 2), 0.5))


def test_predictions_need_their_ids(study):
    _, y = study.validation()
    assert study.validate(y[::-1]).metrics["accuracy"].value == 1
    with pytest.raises(InputError, match="any order"):
        study.validate(y.tolist())


def test_a_study_is_not_lost_by_changing_directory(tmp_path, monkeypatch):
    for home in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(home, str(tmp_path))
    monkeypatch.chdir(tmp_path)
    Study.create("~/s", customers(), target="churn")
    study = Study.open("s")
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    study.train()
    assert (study.folder, len(study.log().log)) == (tmp_path / "s", 2)


def test_the_time_and_the_group_may_be_a_frames_index(tmp_path):
    rows = pd.DataFrame(daily(330).to_dict(as_series=False)).set_index(["plan", "day"])
    study = Study.create(
        tmp_path / "s", rows[:300], target="churn", time="day", group="plan", known_groups=True
    )
    assert study.train()[0]["day"].max() < study.test_features()["day"].min()
    assert study.add(rows).known == 300
