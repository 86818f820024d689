import json
import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import log_loss, recall_score
from sklearn.neighbors import KNeighborsClassifier

from heldout.errors import InputError, RefusedError
from heldout.parts import Part
from heldout.results import from_stored, to_stored
from heldout.scoring.options import ThresholdGoal
from heldout.selection.options import SearchOptions
from heldout.selection.recipes import fit_recipe, refit_recipe
from heldout.selection.results import Recipe, Selection, Trial, settings_text
from heldout.selection.searching.budget import Budget, default_budget
from tests.selection.problems import (
    MemoryJournal,
    curved,
    essence,
    numbers,
    problem_of,
    searched,
    values_of,
)

QUICK = ("linear", "boosting")


@pytest.fixture(scope="module")
def first():
    problem, journal = curved(200, folds=2), MemoryJournal()
    return problem, journal, *searched(problem, journal, trials=12, learners=QUICK)


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
def test_every_learner_learns_and_the_recipe_makes_the_same_model(task):
    problem, new = curved(500, task=task, folds=2), curved(task=task, seed=1)
    selection, model = searched(problem, trials=4)
    scores = {row.name: row.validation.value for row in selection.leaderboard}
    for name in ("boosting", "extra_trees", "perceptron"):
        assert scores[name] < min(scores["linear"], scores["baseline"])
    recipe = from_stored(to_stored(selection.recipe), Recipe)
    expected = values_of(model, new.features)
    np.testing.assert_array_equal(values_of(fit_recipe(recipe, problem), new.features), expected)
    copy = pickle.loads(pickle.dumps(model))
    np.testing.assert_array_equal(
        values_of(copy, new.features.select(reversed(model.columns))), expected
    )
    refitted = refit_recipe(recipe, replace(problem, folds=[]))
    assert all(len(fits) == 1 for fits in refitted.fits)
    assert np.corrcoef(values_of(refitted, new.features).ravel(), expected.ravel())[0, 1] > 0.9


@pytest.mark.parametrize("learner", ["boosting", "extra_trees", "perceptron"])
def test_each_learner_is_rebuilt_exactly(learner):
    problem = curved(150, folds=1)
    selection, model = searched(problem, trials=1, learners=(learner,))
    assert selection.winner == learner
    again = fit_recipe(selection.recipe, problem)
    np.testing.assert_array_equal(*(values_of(one, problem.features) for one in (model, again)))


def test_the_leaderboard_agrees_with_scikit_learn(first):
    problem, journal, selection, _ = first
    shown = {row.trial: row for row in selection.leaderboard}
    assert selection.trials == len(journal.entries) == 12
    assert {trial.status for trial, _ in journal.entries} == {"finished", "dropped"}
    for trial, predictions in journal.entries:
        if trial.status == "dropped":
            assert len(trial.losses) == 1 and predictions is None
            continue
        estimate = shown[trial.number].validation
        expected = log_loss(problem.labels[problem.held], predictions)
        assert estimate.low < estimate.value == pytest.approx(expected, rel=1e-5)
    assert sum(row.winner for row in selection.leaderboard) == 1
    assert selection.curve.stop in selection.curve.steps and len(selection.curve.steps) <= 31


def test_results_are_plain_data(first):
    _, journal, selection, _ = first
    assert from_stored(to_stored(selection), Selection) == selection
    assert all(from_stored(to_stored(trial), Trial) == trial for trial, _ in journal.entries)
    assert "heldout" not in json.dumps(selection.to_dict()["recipe"])
    assert list(selection.to_dict())[:6] == [
        "metric",
        "winner",
        "trials",
        "validation",
        "corrected",
        "diagnosis",
    ]
    assert "Leaderboard" in repr(selection) and len(selection.summary_blocks()) < 6


def test_workers_do_not_change_the_result(first):
    problem, _, selection, model = first
    with ThreadPoolExecutor(5) as executor:
        other, other_model = searched(problem, executor=executor, trials=12, learners=QUICK)
    assert essence(other) == essence(selection)
    np.testing.assert_array_equal(
        *(values_of(one, problem.features) for one in (model, other_model))
    )


def test_a_search_resumes_where_it_was_stopped(first):
    problem, _, selection, _ = first

    class Interrupted(MemoryJournal):
        def record(self, trial, predictions):
            if len(self.entries) == 9:
                raise KeyboardInterrupt
            super().record(trial, predictions)

    stopped = Interrupted()
    with pytest.raises(KeyboardInterrupt):
        searched(problem, stopped, trials=12, learners=QUICK)
    # TrialLoop end out of order when there are several workers.
    with_a_hole = MemoryJournal([entry for entry in stopped.entries if entry[0].number != 8])
    resumed, _ = searched(problem, with_a_hole, trials=12, learners=QUICK)
    assert resumed.new_trials == 4
    assert essence(resumed) == essence(selection)


def test_repeating_a_search_fits_nothing(first, monkeypatch):
    problem, journal, selection, model = first
    monkeypatch.setattr(
        "heldout.selection.fitting.fitter.Fitter.fit", lambda *_, **__: pytest.fail("a fit")
    )
    again, _ = searched(
        problem, MemoryJournal(list(journal.entries)), earlier=model, trials=12, learners=QUICK
    )
    assert again.new_trials == 0 and essence(again) == essence(selection)


def test_earlier_trials_are_judged_by_a_new_metric_and_all_looks_count(first):
    problem, journal, _, _ = first
    journal = MemoryJournal(list(journal.entries), other_looks=30)
    again, _ = searched(problem, journal, trials=12, learners=QUICK, metric="roc_auc")
    assert (again.new_trials, again.looks, again.metric) == (0, 42, "roc_auc")
    assert again.validation.low < again.score.metrics["roc_auc"].low
    assert again.corrected <= again.validation.value


def test_the_simplest_model_wins_where_nothing_beats_it():
    x = numbers(400)
    labels = x["x0"] - 2 * x["x1"] + np.random.default_rng(8).normal(size=400)
    selection, _ = searched(problem_of(x, labels), trials=3)
    assert selection.winner == "linear"


def test_noise_with_five_positives_is_no_better_than_chance():
    labels = np.arange(205) < 5
    selection, _ = searched(
        problem_of(numbers(205, 10), labels, folds=5), trials=8, metric="roc_auc"
    )
    assert selection.validation.low <= 0.5 <= selection.validation.high
    assert "no-better-than-baseline" in selection.diagnosis


def test_a_fold_of_one_class_is_noted_and_gives_no_nan():
    x = numbers(90)
    labels = x["x0"] >= np.sort(x["x0"])[-2]
    selection, _ = searched(problem_of(x, labels, folds=4), trials=2, metric="roc_auc")
    assert selection.validation.value > 0.8
    assert any("undefined in 2 of the folds" in note for note in selection.notes)


def test_an_undefined_metric_leaves_the_choice_to_the_loss():
    problem = curved(200, folds=1)
    train, held = problem.folds[0]
    problem = replace(problem, folds=[(train, held[problem.labels[held] == 0])])
    selection, _ = searched(problem, trials=2, metric="roc_auc")
    assert selection.validation.value is None and selection.validation.reason
    assert selection.corrected is None and selection.winner != "baseline"


def test_a_threshold_is_frozen_in_the_recipe():
    problem, new = curved(600), curved(2000, seed=1)
    selection, model = searched(problem, trials=2, threshold=ThresholdGoal(min_recall=0.9))
    assert selection.recipe.threshold == selection.threshold.value < 0.4
    for one in (model, refit_recipe(selection.recipe, problem)):
        predictions = one.predict(new.features)
        called = predictions.probability[:, 1] >= selection.recipe.threshold
        np.testing.assert_array_equal(predictions.predicted, called)
        assert recall_score(new.labels, called) > 0.85


def test_balanced_accuracy_decides_for_rare_classes_too():
    x = numbers(600)
    labels = x["x0"] + np.random.default_rng(7).normal(size=600) > 2.2
    selection, model = searched(problem_of(x, labels), trials=1, metric="balanced_accuracy")
    assert selection.validation.value > 0.7
    assert model.predict(pl.DataFrame(x)).predicted[labels].mean() > 0.7


def test_in_time_the_model_is_fitted_on_the_latest_rows_too():
    time = np.arange(400.0)
    labels = numbers(400)["x0"] + 10 * (time >= 360)
    problem = problem_of({**numbers(400), "t": time}, labels, time=time)
    selection, model = searched(problem, trials=2, learners=("extra_trees",))
    assert values_of(model, problem.features[-20:]).mean() > 8
    again = fit_recipe(selection.recipe, problem)
    np.testing.assert_array_equal(*(values_of(one, problem.features) for one in (model, again)))


@pytest.mark.parametrize("learner", ["boosting", "perceptron"])
def test_folds_in_time_share_one_stopping_point(learner):
    problem = curved(time=np.arange(300.0))
    selection, model = searched(problem, trials=1, learners=(learner,))
    assert set(selection.recipe.members[0].steps) == {selection.curve.stop}
    assert selection.curve.stop in selection.curve.steps
    again = fit_recipe(selection.recipe, problem)
    np.testing.assert_array_equal(*(values_of(one, problem.features) for one in (model, again)))


def test_train_dev_rows_show_a_mismatch():
    x = numbers(900)
    parts = np.repeat([Part.TRAIN, Part.TRAIN_DEV, Part.VALIDATION], 300).astype(np.uint8)
    problem = problem_of(x, 3 * x["x0"] + x["x1"] * np.where(parts == Part.VALIDATION, -1, 1))
    problem = replace(problem, parts=parts, folds=[(np.arange(300), np.arange(600, 900))])
    assert "mismatch" in searched(problem, trials=1)[0].diagnosis


AWKWARD = {
    "30 rows": lambda: curved(30, folds=5),
    "a class of one row": lambda: problem_of(numbers(60), [0] * 30 + [1] * 29 + [2]),
    "one positive": lambda: problem_of(numbers(20), [0] * 19 + [1]),
    "100 classes": lambda: problem_of(
        numbers(300, 2), np.arange(300) % 100, task="multiclass", folds=1
    ),
    "500 columns": lambda: problem_of(numbers(60, 500), np.arange(60) % 2, folds=1),
    "no usable column": lambda: problem_of(
        {"a": [1.0] * 40, "b": pl.Series([None] * 40, dtype=pl.String)}, np.arange(40) % 2
    ),
    "names like patterns": lambda: problem_of(
        {"^a$": list("abcde") * 8, "*": np.arange(40.0)}, np.arange(40) % 2
    ),
    "a group a fold": lambda: curved(90, groups=np.arange(90) % 3),
    "huge labels": lambda: problem_of(numbers(60), numbers(60)["x0"] * 1e40),
    "tiny labels": lambda: problem_of(numbers(60), numbers(60)["x0"] * 1e-12),
}


@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_tables(name):
    problem = AWKWARD[name]()
    selection, model = searched(problem, trials=4)
    assert [row.error for row in selection.leaderboard if row.error] == []
    assert np.isfinite(values_of(model, problem.features)).all()
    assert len(values_of(model, problem.features[:0])) == 0
    if "labels" in name:
        assert selection.score.metrics["r2"].value > 0.95


def test_a_spent_budget_still_gives_a_model():
    selection, _ = searched(curved(), budget=0.001)
    assert selection.trials == 1 and selection.winner == "linear"


def test_a_model_that_fails_on_fewer_rows_only_loses_its_learning_curve():
    selection, _ = searched(curved(), own=[KNeighborsClassifier(30)], learners=(), trials=1)
    assert selection.winner != "baseline" and selection.explanation.learning_curve is None


def test_a_small_budget_samples_a_large_table():
    selection, _ = searched(curved(20_000, folds=1), budget=0.006)
    assert selection.recipe.members[0].candidate.rows == 2000
    assert any("2,000 of the training rows" in note for note in selection.notes)


def test_long_ids_cost_no_training_rows():
    def most_rows(column):
        problem = problem_of({"a": column}, np.arange(4000) % 2, folds=1)
        return Budget.of(problem, SearchOptions(budget=0.01), 0).most_rows(problem)

    assert most_rows([f"{n:064}" for n in range(4000)]) is None
    assert most_rows([f"a long and winding review of order {n}" for n in range(4000)]) == 1000


def test_settings_read_well():
    settings = {"rate": None, "max_depth": None, "penalty": 1230.4, "decay": 0.00123}
    assert settings_text(settings) == "rate auto, max_depth None, penalty 1230, decay 0.00123"


def test_the_default_budget_grows_with_the_table():
    assert (
        default_budget(300, 10) == 3 < default_budget(30_000, 14) < default_budget(10**6, 30) < 200
    )


def test_test_rows_are_refused():
    problem = curved(60)
    with pytest.raises(RefusedError):
        replace(problem, parts=np.full(60, Part.TEST, np.uint8))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"budget": 0}, "--budget"),
        ({"budget": float("nan")}, "--budget"),
        ({"trials": 0}, "--trials"),
        ({"learners": ("bosting",)}, "Did you mean 'boosting'"),
        ({"learners": ()}, "nothing to try"),
        ({"trials": 1, "metric": "r2", "best_possible": 95}, "between -inf and 1"),
        ({"trials": 1, "metric": "accuracy"}, "does not apply"),
        ({"trials": 1, "threshold": ThresholdGoal()}, "two classes"),
    ],
)
def test_bad_options(options, words):
    with pytest.raises(InputError, match=words):
        searched(curved(60, task="regression"), **options)


def test_options_survive_storage():
    options = SearchOptions(budget=5, threshold=ThresholdGoal(min_recall=0.9))
    assert from_stored(to_stored(options), SearchOptions) == options
