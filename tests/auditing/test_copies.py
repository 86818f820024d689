import numpy as np
import polars as pl
import pytest
from PIL import Image

from heldout.auditing.api import audit
from tests.auditing.tables import at_random, findings, honest, noise


def test_five_copies_are_listed_despite_letter_case_and_another_label():
    frame = honest(task="binary").with_columns(shop=pl.lit("North"))
    train, test = frame.head(450), frame.tail(150)
    copies = train[[3, 10, 20, 30, 40]].with_columns(
        shop=pl.Series(["NORTH", *["North"] * 4]),
        y=(pl.col("y") - pl.Series([0, 1, 0, 0, 0])).abs(),
    )
    (found,) = findings((train, pl.concat([test, copies])), "duplicate-rows")
    pairs = [(row.row, row.twin.row) for row in found.rows]
    assert pairs == [(151, 4), (152, 11), (153, 21), (154, 31), (155, 41)]
    assert "In 1 of these pairs the labels disagree" in found.message
    assert found.cost is not None


@pytest.mark.parametrize("labelled", [True, False])
def test_many_copies_block_with_or_without_test_labels(labelled):
    frame = honest()
    test = pl.concat([frame.tail(100), frame.head(100)])
    (found,) = findings((frame.head(500), test if labelled else test.drop("y")), "duplicate-rows")
    assert (found.blocking, found.row_count) == (True, 100)
    assert found.cost.with_leak > found.cost.without + 0.15


def test_copies_between_validation_and_test():
    frame = honest()
    parts = frame.head(400), frame.tail(100), frame.slice(400, 103)
    (found,) = findings(parts, "duplicate-rows")
    assert {(row.part, row.twin.part) for row in found.rows} == {("test", "validation")}


def test_coincidences_are_no_copies():
    frame = honest().with_columns(pl.col("a", "b", "c", "d") > 0)
    assert findings(frame, ["duplicate-rows", "near-duplicates"]) == ()


def test_rows_copied_with_a_little_noise():
    frame = honest().with_columns(**{f"e{at}": noise(honest(), seed=at) for at in range(1, 7)})
    copies = frame.head(100).with_columns(pl.exclude("y") + noise(frame.head(100), 1e-3))
    parts = frame.head(500), pl.concat([frame.tail(100), copies])
    (found,) = audit(*parts, target="y").blocking
    assert (found.code, found.row_count) == ("near-duplicates", 100)


@pytest.mark.parametrize(("first", "joint"), [(0x61, " "), (0x4E00, "")])
def test_reworded_texts(first, joint):
    rng = np.random.default_rng(0)
    words = ["".join(map(chr, first + rng.integers(26, size=4))) for _ in range(2000)]
    texts = [joint.join(rng.choice(words, 25)) for _ in range(500)]
    frame = pl.DataFrame({"text": texts, "y": rng.integers(2, size=500)})
    reworded = frame.head(100).with_columns(text=pl.col("text") + joint + words[0])
    (found,) = findings(
        (frame.head(400), pl.concat([frame.tail(100), reworded])), "near-duplicates"
    )
    assert (found.blocking, found.row_count) == (True, 100)


def test_folders_of_images(tmp_path):
    rng = np.random.default_rng(0)
    for number in range(60):
        pixels = rng.integers(256, size=(8, 8, 3), dtype=np.uint8)
        image = Image.fromarray(pixels).resize((64, 64), Image.Resampling.BICUBIC)
        label = f"class{number % 2}"
        for part in ("train", "test"):
            (tmp_path / part / label).mkdir(parents=True, exist_ok=True)
        image.save(tmp_path / "train" / label / f"p{number}_a.png")
        if number < 3:
            image.save(tmp_path / "test" / label / f"p{number}_b.png")
        elif number < 30:
            mirrored = (
                image.transpose(Image.Transpose.FLIP_LEFT_RIGHT) if number % 5 == 0 else image
            )
            mirrored.resize((48, 48)).save(
                tmp_path / "test" / label / f"p{number}_b.jpg", quality=90
            )
    result = audit(tmp_path / "train", tmp_path / "test", group_pattern="^([^_]+)_")
    found = {finding.code: finding for finding in result.findings}
    assert found["duplicate-rows"].row_count == 3
    assert (found["near-duplicates"].row_count, found["near-duplicates"].blocking) == (27, True)
    assert found["near-duplicates"].examples[0][1].picture.endswith(".jpg")
    assert found["shared-groups"].row_count == 30
    assert "target-leak" in {limit.check for limit in result.skipped}


def test_a_new_row_number_does_not_hide_a_copy():
    frame = pl.concat([honest(), honest().head(100)]).with_row_index("row")
    (found,) = findings((frame.head(500), frame.tail(200)), "duplicate-rows")
    assert (found.row_count, found.fix) == (100, "--near-duplicates --drop row")


def test_a_copy_costs_no_more_than_its_own_row_can_gain():
    train, test = at_random(honest(task="binary"))
    (found,) = findings((train, pl.concat([test, train.head(1)])), "duplicate-rows")
    rarer = min(test["y"].sum(), (1 - test["y"]).sum())
    assert 0 <= found.cost.with_leak - found.cost.without <= 1 / rarer
