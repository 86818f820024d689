"""One table, however it was saved, makes one study."""

import gzip
from datetime import date, timedelta
from urllib.parse import quote

import numpy as np
import polars as pl
import pytest

from heldout.tables.reading import read_table

random = np.random.default_rng(0)
price = (random.random(120) * 3000).round(2)
ORDERS = pl.DataFrame(
    {
        "code": [f"{row:03d}" for row in range(120)],
        "城市": random.choice(["北京", "上海", "广州"], 120),
        "day": [date(2024, 1, 1) + timedelta(2 * row) for row in range(120)],
        "price": price,
        "paid": np.where(price + random.normal(0, 600, 120) > 1500, "是", "否"),
    }
)
CSV = ORDERS.write_csv()
TEXTS = {
    "clean.csv": CSV.encode(),
    "gbk.csv": ORDERS.write_csv(date_format="%Y年%-m月%-d日").encode("gbk"),
    "utf16.txt": ORDERS.write_csv(separator="\t", date_format="%-m/%-d/%Y").encode("utf-16"),
    "bom.csv": ("Orders\n\n" + CSV.replace("\n050", "\n,,,,\n\n050")).encode("utf-8-sig"),
    "european.csv": ORDERS.write_csv(
        separator=";", decimal_comma=True, date_format="%d.%m.%Y"
    ).encode(),
    "packed.csv.gz": gzip.compress(CSV.encode()),
    "lines.jsonl": ORDERS.write_ndjson().encode(),
}


def test_every_format_and_spelling_gives_the_same_parts_and_scores(cli, tmp_path):
    for name, content in TEXTS.items():
        (tmp_path / name).write_bytes(content)
    ORDERS.write_excel("book.xlsx")
    ORDERS.write_parquet("columns.parquet")
    ORDERS.write_ipc("columns.feather")
    outcomes = {}
    for name in [*TEXTS, "book.xlsx", "columns.parquet", "columns.feather"]:
        # Each study in a folder of its own, where no other has spent its test rows.
        home = tmp_path / f"of {name}"
        study = ["--study", home / "orders.study"]
        run = cli("run", name, "--target", "paid", "--final", "--trials", 2, "--json", *study)
        assert run.code == 0, run.err
        cli("export", "--out", home / "parts", *study)
        parts = [read_table(path).frame().rows() for path in sorted((home / "parts").iterdir())]
        outcomes[name] = parts, run.json["selection"]["validation"], run.json["test"]["metrics"]
    assert [len(rows) for rows in outcomes["clean.csv"][0]] == [24, 72, 24]
    assert outcomes == dict.fromkeys(outcomes, outcomes["clean.csv"])


@pytest.mark.parametrize("given", ["orders", "orders/*/*.parquet"])
def test_a_partitioned_parquet_folder_keeps_the_columns_in_its_names(cli, tmp_path, given):
    for (city,), rows in ORDERS.partition_by("城市", as_dict=True, include_key=False).items():
        folder = tmp_path / "orders" / f"{quote('城市')}={quote(city)}"
        folder.mkdir(parents=True)
        rows.write_parquet(folder / "0.parquet")
    run = cli("split", given, "--target", "城市", "--id", "code", "--out", "parts")
    assert run.code == 0, run.err
    train = pl.read_parquet("parts/train.parquet").select(ORDERS.columns)
    assert len(train) == 72
    assert set(train.rows()) < set(ORDERS.rows())
