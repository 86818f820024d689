import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter
from scipy.special import expit, ndtr
from sklearn import metrics as sk
from statsmodels.stats.proportion import proportion_confint

from heldout.results import from_stored, to_stored
from heldout.scoring.api import score
from heldout.scoring.catalogue import default_metrics
from heldout.scoring.evaluation import evaluate
from heldout.scoring.inputs import Predictions, Units
from heldout.scoring.metrics.measures import measure
from heldout.scoring.metrics.sample import Sample
from heldout.scoring.results import Score
from heldout.scoring.uncertainty.design import Design
from heldout.scoring.uncertainty.intervals import judge
from heldout.tables.target import Target
from tests.scoring.samples import binary, multiclass, regression, width

BINARY = Target("y", "binary", ("0", "1"), "1")
TARGETS = {
    "binary": (BINARY, binary),
    "multiclass": (Target("y", "multiclass", tuple("abcd")), multiclass),
    "regression": (Target("y", "regression"), regression),
}


@pytest.mark.parametrize("confidence", [0.8, 0.95, 0.99])
def test_proportions_of_independent_rows_get_wilsons_interval(confidence):
    truth, chance = binary()
    result = score(truth, probability=chance, confidence=confidence)
    (_, _), (missed, found) = result.confusion
    expected = proportion_confint(found, found + missed, 1 - confidence, "wilson")
    for recall in (result.metrics["recall"], result.per_class[1].recall):
        assert (recall.low, recall.high) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("task", "name"), [(task, name) for task in TARGETS for name in default_metrics(task, True)]
)
def test_slopes_are_what_leaving_a_row_out_does(task, name):
    target, make = TARGETS[task]
    truth, said = make(300)
    said = Predictions(said) if task == "regression" else Predictions(None, said.round(2))
    whole = measure(name, Sample(target, truth, said))
    others = [np.delete(np.arange(300), row) for row in range(40)]
    falls = [
        whole.value - measure(name, Sample(target, truth[at], said.take(at))).value for at in others
    ]
    assert whole.slope.by_row()[:40] == pytest.approx(falls, abs=0.06 * np.abs(falls).max())


@pytest.mark.parametrize("name", ["roc_auc", "average_precision", "log_loss", "macro_f1"])
def test_cells_and_chunks_give_the_variance_that_rows_do(name):
    truth, chance = binary(150_000, share=0.45)
    measured = measure(name, Sample(BINARY, truth, Predictions(None, chance.round(6))))
    slopes = measured.slope.by_row()
    variance = judge(measured, Design(), len(truth), 0.95).spread.variance
    assert variance == pytest.approx(slopes @ slopes, rel=1e-4)
    assert abs(slopes.sum()) < 1e-3


def test_copies_within_a_group_add_no_certainty():
    truth, chance = binary(20, share=0.45)
    once = score(truth, probability=chance, positive=1)
    copied = score(
        truth.repeat(50), probability=chance.repeat(50), positive=1, group=np.arange(20).repeat(50)
    )
    assert (copied.unit, copied.units) == ("group", 20)
    for name in ("accuracy", "recall", "roc_auc", "log_loss"):
        assert 0.9 < width(copied.metrics[name]) / width(once.metrics[name]) < 1.3
    recalls = copied.per_class[1].recall, copied.metrics["recall"]
    assert recalls[0].low == pytest.approx(recalls[1].low)


def test_the_scale_of_weights_does_not_matter():
    truth, chance = binary()
    weight = np.random.default_rng(0).random(len(truth))
    small, large = (score(truth, probability=chance, weight=weight * k) for k in (1e-6, 1e6))
    for name, estimate in small.metrics.items():
        assert estimate.low == pytest.approx(large.metrics[name].low)


def dependent_errors(kind, rng):
    if kind == "time":
        error = lfilter([np.sqrt(1 - 0.81)], [1, -0.9], rng.normal(size=700))[100:]
        return error, Units(time=np.arange(600))
    group, time = rng.integers(25, size=600), np.arange(600) // 20
    if kind == "group":
        return (rng.normal(size=25)[group] + rng.normal(size=600)) / 2**0.5, Units(group)
    shared = rng.normal(size=25)[group] + rng.normal(size=30)[time]
    return (shared + rng.normal(size=600)) / 3**0.5, Units(group, time)


@pytest.mark.parametrize("kind", ["group", "time", "both"])
def test_intervals_cover_on_dependent_rows_where_row_intervals_do_not(kind):
    rng, true_accuracy, hits = np.random.default_rng(0), ndtr(1), []
    for _ in range(600):
        error, units = dependent_errors(kind, rng)
        truth = rng.integers(2, size=600)
        said = Predictions(None, expit((1 - error) * (2 * truth - 1)))
        found = [
            evaluate(BINARY, truth, said, each, metrics=["accuracy"], detail=False).metrics
            for each in (units, Units())
        ]
        hits.append(
            [each["accuracy"].low <= true_accuracy <= each["accuracy"].high for each in found]
        )
    declared, ignored = np.mean(hits, axis=0)
    assert 0.9 < declared < 0.995
    assert ignored < 0.7


def test_too_few_units_are_said_to_be_so():
    truth, chance = binary(90)
    one = score(truth, probability=chance, group=["a"] * 90)
    assert one.metrics["accuracy"].low is None
    assert "Too few" in one.metrics["accuracy"].reason
    assert one.verdict == "no-better"
    three = score(truth, probability=chance, group=np.arange(90) % 3)
    assert "Too few groups" in three.notes[0]


def test_time_blocks_never_cut_a_timestamp_and_ignore_row_order():
    time = np.random.default_rng(0).permutation(np.arange(7).repeat(30))
    block = Design.of(Units(time=time.astype("datetime64[D]"))).block
    assert len(set(zip(time, block, strict=True))) == 7
    assert (np.diff(block[time.argsort()]) >= 0).all()


def test_one_date_leaves_the_groups_to_judge():
    truth, chance = binary(200)
    result = score(truth, probability=chance, group=np.arange(200) % 40, time=[3] * 200)
    assert result.unit == "group"
    assert "one time" in result.notes[0]


def test_drift_and_outliers_get_a_caution():
    truth, predicted = regression()
    drifting = score(truth, predicted + np.linspace(0, 9, 400), time=np.arange(400))
    assert any("drift" in note for note in drifting.notes)
    assert not score(truth, predicted, time=np.arange(400)).notes
    predicted[5] += 100
    assert "large errors" in score(truth, predicted).notes[0]


def test_no_misses_seen_does_not_rule_them_out():
    brier = score([0, 1] * 25, probability=[0.0, 1.0] * 25).metrics["brier"]
    assert (brier.value, brier.low) == (0, 0)
    assert 0.02 < brier.high < 0.1


small = st.integers(0, 3)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("task", TARGETS)
@given(
    st.lists(st.tuples(small, small, small, small, st.sampled_from([0, 0.1, 1, 7])), max_size=25),
    st.tuples(st.booleans(), st.booleans(), st.booleans()),
)
def test_any_small_table_gives_ordered_limits_that_survive_storage(task, rows, declared):
    truth, said, *columns = map(np.array, zip((1, 2, 0, 0, 1.0), *rows, strict=True))
    units = Units(*(values if use else None for values, use in zip(columns, declared, strict=True)))
    truth, predictions = {
        "binary": (truth % 2, Predictions(None, said / 3)),
        "multiclass": (truth, Predictions(None, 0.1 + 0.6 * np.eye(4)[said])),
        "regression": (truth / 3, Predictions(said / 3)),
    }[task]
    result = evaluate(TARGETS[task][0], truth, predictions, units)
    for estimate in (*result.metrics.values(), result.difference):
        assert (
            estimate.reason
            if estimate.low is None
            else estimate.low <= estimate.value <= estimate.high
        )
    assert from_stored(to_stored(result), Score) == result
    assert "nan" not in str(result)


def test_a_users_function_gets_about_the_built_in_interval():
    truth, chance = binary(600)
    group = np.arange(600) % 30
    result = score(truth, probability=chance, group=group, metrics=[sk.roc_auc_score, "roc_auc"])
    own, built_in = result.metrics.values()
    assert own.value == pytest.approx(built_in.value)
    assert width(own) == pytest.approx(width(built_in), rel=0.2)
    assert result.baseline["roc_auc_score"].value == 0.5


def test_a_class_that_is_never_found_leaves_room_for_finding_it():
    result = score([1] * 20 + [0] * 1980, [0] * 1999 + [1])
    assert result.metrics["balanced_accuracy"].high > 0.5 + result.metrics["recall"].high / 4
    assert result.metrics["macro_f1"].high > 0.55


def test_one_dominant_row_leaves_an_interval_that_can_be_read():
    truth, predicted = regression(100)
    predicted[0] += 50
    rmse = score(truth, predicted, confidence=0.9995).metrics["rmse"]
    assert rmse.high < 20 * rmse.value


def test_a_few_copies_do_not_let_a_lone_class_take_the_whole_range():
    random = np.random.default_rng(0)
    truth = np.r_[np.arange(800) % 6, 6]
    said = np.where(random.random(801) < 0.7, truth, random.integers(0, 6, 801))
    rows = np.r_[np.arange(801), np.arange(100)]

    by_group, by_row = (
        score(truth[rows], said[rows], group=group).metrics["balanced_accuracy"]
        for group in (rows, None)
    )
    assert width(by_group) < 2 * width(by_row)


def test_a_lone_class_does_not_hide_a_clear_lead():
    random = np.random.default_rng(0)
    truth = np.r_[np.arange(600) % 3, 3]
    said = np.where(random.random(601) < 0.2, truth % 3, random.integers(0, 3, 601))
    scored = score(truth, said, task="multiclass")
    assert (scored.skewed, scored.headline, scored.verdict) == (True, "accuracy", "better")
