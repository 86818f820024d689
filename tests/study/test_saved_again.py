"""Later files that have been through pandas or a spreadsheet."""

import pandas as pd
import polars as pl
import pytest

from heldout import InputError, ReadOptions, Study
from tests.study.tables import answers, customers, ids_by_part


def coded(rows=300, seed=0, start=0):
    """With ids and groups that have leading zeros."""
    number = pl.int_range(start, start + rows)
    return customers(rows, seed).with_columns(
        id=number.cast(pl.String).str.zfill(5), shop=(number % 30).cast(pl.String).str.zfill(3)
    )


def without_zeros(frame):
    return frame.with_columns(pl.col("^id|shop$").cast(pl.Int64))


def test_ids_and_groups_that_lost_their_zeros_are_still_known(tmp_path):
    study = Study.create(tmp_path / "s", coded(), target="churn", id="id", group="shop")
    assert study.add(without_zeros(coded())).added == {}
    added = study.add(without_zeros(coded(60, 1, 300)))
    assert "Put back the leading zeros that 'id', 'shop' had lost." in added.notes
    shops = [{int(id) % 30 for id in ids} for ids in ids_by_part(study).values()]
    assert sum(map(len, shops)) == 30
    said = answers(study.validation()[0].index)
    stripped = study.validate(without_zeros(said), name="a")
    assert stripped.to_dict()["metrics"] == study.validate(said, name="b").to_dict()["metrics"]


def test_zeros_are_not_guessed_where_ids_differ_in_length(tmp_path):
    rows = coded().with_columns(pl.col("id").replace("00299", "7"))
    study = Study.create(tmp_path / "s", rows, target="churn", id="id")
    with pytest.raises(InputError, match="an id that this study does not know"):
        study.validate(without_zeros(answers(study.validation()[0].index)))


@pytest.mark.parametrize("round_trip", [False, True])
@pytest.mark.parametrize("id", ["id", None])
def test_row_numbers_are_neither_features_nor_identity(tmp_path, round_trip, id):
    def saved(rows, name):
        pd.DataFrame(rows.drop([] if id else "id").to_dict(as_series=False)).to_csv(tmp_path / name)
        return pd.read_csv(tmp_path / name) if round_trip else tmp_path / name

    grown = customers(360)
    study = Study.create(tmp_path / "s", saved(grown.head(300), "a.csv"), target="churn", id=id)
    assert list(study.test_features()) == ["usage", "price", "plan"]
    added = study.add(saved(grown.sort("price"), "b.csv"))
    assert (added.known, sum(added.added.values())) == (300, 60)


def test_an_export_spells_numbers_one_way(tmp_path):
    rows = customers(400).with_columns(pay=pl.int_range(400) * 1237 % 9000 + 1000)
    rows.head(300).write_csv(tmp_path / "a.csv")
    study = Study.create(tmp_path / "s", tmp_path / "a.csv", target="churn", id="id")
    study.add(rows.tail(100).with_columns(pl.col("pay").map_elements("{:,}".format, pl.String)))
    study.export(tmp_path / "parts")
    assert (
        pl.read_csv(tmp_path / "parts/train.csv", infer_schema_length=None)["pay"].dtype == pl.Int64
    )


def test_long_ids_that_a_spreadsheet_rounded_are_explained(tmp_path):
    rows = customers().with_columns(id=pl.int_range(300) + 110101199001010000)
    study = Study.create(tmp_path / "s", rows, target="churn", id="id")
    said = answers(study.validation()[0].index).with_columns(pl.col("id").cast(pl.Float64))
    with pytest.raises(InputError, match="a spreadsheet has rounded"):
        study.validate(said)


def test_later_files_have_the_code_page_of_the_first(tmp_path):
    rows = customers().with_columns(plan=pl.col("plan").replace("pro", "España"))
    (tmp_path / "a.csv").write_bytes(rows.write_csv().encode("cp1252"))
    reading = ReadOptions(encoding="cp1252")
    study = Study.create(tmp_path / "s", tmp_path / "a.csv", target="churn", reading=reading)
    assert study.add(tmp_path / "a.csv").known == 300


def test_a_nameless_column_that_has_a_name_later_is_known_by_its_place(tmp_path):
    (tmp_path / "a.csv").write_text(customers().write_csv().replace("price", "", 1))
    study = Study.create(tmp_path / "s", tmp_path / "a.csv", target="churn")
    assert study.add(customers()).known == 300
