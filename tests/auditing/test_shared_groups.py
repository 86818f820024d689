import numpy as np
import polars as pl
import pytest

from heldout.auditing.api import audit
from heldout.auditing.names import kind_of_key
from tests.auditing.tables import at_random, findings, honest, noise, visits


def shared(parts, **options):
    return findings(parts, "shared-groups", **options)


def apart(frame):
    return frame.filter(pl.col("who") % 4 > 0), frame.filter(pl.col("who") % 4 == 0)


def test_a_group_is_found_whatever_its_name():
    (found,) = shared(visits())
    assert (found.blocking, found.fix, found.fix_is_option) == (True, "--group who", True)
    assert found.cost.with_leak > found.cost.without + 0.3
    assert found.row_count == len(at_random(visits())[1])


def test_dropping_the_name_does_not_hide_the_group():
    assert shared(visits(), drop="who")[0].columns == ("who",)


def test_a_pair_of_columns():
    frame = visits(64).with_columns(site=pl.col("who") // 8, bed=pl.col("who") % 8).drop("who")
    assert shared(frame)[0].fix == "--group site+bed"


def test_one_label_a_group_is_a_group_and_not_a_target_leak():
    frame = visits(100, 6, traits=False)
    frame = frame.with_columns(y=pl.col("y").mean().over("who") > 0, who=pl.format("p{}", "who"))
    blocking = audit(*at_random(frame), target="y").blocking
    assert [(found.code, found.columns) for found in blocking] == [("shared-groups", ("who",))]


@pytest.mark.parametrize("levels", [5, 25])
def test_an_ordinary_category_is_no_group(levels):
    assert shared(visits(levels, 40, traits=False)) == ()


def test_a_city_with_traits_of_its_own_is_only_a_question():
    (found,) = shared(visits(30, 20).rename({"who": "city"}))
    assert (found.blocking, found.question) == (False, True)


def test_groups_that_are_kept_apart_are_no_finding_of_any_kind():
    frame = visits().with_columns(y=pl.col("y").mean().over("who"))
    assert [found.code for found in audit(*apart(frame), target="y").findings] in (
        [],
        ["small-test"],
    )


def test_a_declared_group_that_crosses_blocks_even_at_no_cost():
    frame = honest().with_columns(who=np.arange(600) // 5)
    train, test = apart(frame)
    (found,) = shared((train, pl.concat([test, train.head(1)])), group="who")
    assert found.blocking
    assert not found.cost.material
    assert [(row.part, row.row) for row in found.rows] == [("test", len(test) + 1)]


def test_known_groups_may_cross():
    assert shared(visits(), group="who", known_groups=True) == ()


def test_small_groups_in_a_large_table_survive_sampling():
    result = audit(*at_random(visits(12_000, 3)), target="y", checks="shared-groups")
    assert result.blocking[0].columns == ("who",)
    assert result.sampled


def test_a_measurement_with_many_values_is_no_group():
    frame = honest(3000).with_columns(seconds=(pl.col("d").exp() * 200).round())
    assert shared(frame.with_columns(y=pl.col("y") + 2 * pl.col("d") > 2).drop("d")) == ()


def test_a_trait_that_a_few_declared_groups_share_is_no_group():
    frame = visits(120, 8).with_columns(height=(pl.col("t").mean().over("who") * 9).round())
    assert shared(apart(frame), group="who") == ()


@pytest.mark.parametrize(
    ("kind", "names"),
    [
        ("entity", "subject# PatientID patient_no id_user user_name 患者编号 客户 学号"),
        ("id", "id firm 医院 store_id product_id id_tienda 订单编号"),
        (
            "category",
            "device_type customer_city category_id zip_code product 客户类型 product_name",
        ),
        (
            None,
            "customer_age family_size num_accounts sessions paid key_count 客户年龄 phone_number",
        ),
    ],
)
def test_the_last_word_of_a_name_says_what_it_holds(kind, names):
    assert {name: kind_of_key(name) for name in names.split()} == dict.fromkeys(names.split(), kind)


@pytest.mark.parametrize("name", ["customer_age", "device_type", "category_id", "education_id"])
def test_a_predictor_is_no_group_for_a_word_in_its_name(name):
    frame = honest().with_columns((pl.col("a").rank() // 50).alias(name)).drop("a")
    assert not any(found.blocking for found in shared(frame))


def test_a_category_within_a_wider_one_does_not_block():
    frame = visits(40, 20, traits=False).with_columns(wider=pl.col("who") % 10)
    assert not any(found.blocking for found in shared(frame))


def test_a_few_large_values_and_many_rare_ones_are_only_a_question():
    frame = visits(80, 10)
    large = visits(80, 150).filter(pl.col("who") < 4)
    large = large.drop("y", "t", "u").join(
        frame.unique("who", keep="first").select("who", "y", "t", "u"), "who"
    )
    (found,) = shared(pl.concat([frame, large.select(frame.columns)]))
    assert (found.columns, found.question) == (("who",), True)


def test_groups_of_moderate_effect_are_priced_as_a_model_that_knows_them_would_gain():
    rng = np.random.default_rng(0)
    who = rng.integers(60, size=1500)
    effect, *traits = rng.normal(size=(4, 60))[:, who]
    frame = honest(1500).with_columns(
        pl.col("y") + 0.7 * effect,
        *(pl.Series(f"t{at}", one + rng.normal(0, 0.3, 1500)) for at, one in enumerate(traits)),
        who=who,
    )
    (found,) = shared(frame)
    assert found.blocking
    assert found.cost.with_leak - found.cost.without == pytest.approx(0.49 / 5.74, abs=0.04)


def test_a_group_with_gaps_gets_no_option_that_the_split_would_refuse():
    (found,) = shared(visits().with_columns(pl.when(pl.int_range(600) % 40 > 0).then("who")))
    assert (found.blocking, found.fix_is_option) == (True, False)
    assert "lack 'who', and split again with --group who" in found.fix


@pytest.mark.parametrize("drop", ["seconds", None])
def test_a_skewed_measurement_that_foretells_a_rare_class_is_no_candidate(drop, monkeypatch):
    frame = honest(3000).with_columns(seconds=(pl.col("d").exp() * 200).round())
    frame = frame.with_columns(y=pl.col("d") + noise(frame) > 1.8).drop("d")
    monkeypatch.delattr("heldout.auditing.checks.shared_groups.cost_of_sharing")
    assert shared(frame, drop=drop) == ()


def test_traits_of_a_few_groups_are_not_in_other_units():
    for seed in range(12):
        assert findings(apart(visits(48, 10, seed)), "scale-mismatch", group="who") == ()
    train, test = apart(visits(48).with_columns(pl.col("t") * 9 + 170))
    parts = train, test.with_columns(pl.col("t") / 2.54)
    assert findings(parts, "scale-mismatch", group="who")[0].columns == ("t",)


def test_uneven_towns_with_a_region_and_a_price_are_only_a_question():
    rng = np.random.default_rng(0)
    town = rng.permutation(np.repeat(np.arange(40), [100] * 8 + [18] * 32))
    effect, price = rng.normal(size=(2, 40))[:, town]
    frame = honest(len(town)).with_columns(pl.col("y") + 2 * effect, who=town, wider=town % 5)
    (found,) = shared(frame.with_columns(price=price + noise(frame)))
    assert (found.columns, found.question) == (("who",), True)


@pytest.mark.parametrize("name", ["store", "device", "family"])
def test_a_handful_of_very_different_values_is_only_a_question(name):
    frame = honest().with_columns((pl.int_range(600) % 6).alias(name))
    (found,) = shared(frame.with_columns(y=pl.col("y") + 4 * (pl.col(name) * 5 % 7)))
    assert found.question


@pytest.mark.parametrize(
    "name", ["time_in_hospital", "years_as_customer", "calls_by_customer", "age_patient"]
)
def test_an_amount_is_no_group_for_the_last_word_of_its_name(name):
    frame = honest().with_columns((pl.col("a").rank() // 50).alias(name)).drop("a")
    assert shared(frame) == ()
