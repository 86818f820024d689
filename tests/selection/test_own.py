import sys
import threading
from types import SimpleNamespace

import numpy as np
import optuna
import polars as pl
import pytest
from scipy import stats
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from heldout.errors import InputError
from heldout.results import from_stored, to_stored
from heldout.selection.own import OwnModel, _is_users, load_model
from heldout.selection.recipes import fit_recipe
from heldout.selection.results import Candidate, Recipe, Trial
from heldout.selection.searching.history import Tried
from heldout.selection.searching.tuner import Tuner
from heldout.selection.space import Choice, Range, actual, read_space
from tests.selection.problems import MemoryJournal, curved, numbers, problem_of, searched, values_of


def alone(problem, model, trials=1, **options):
    return searched(problem, own=[model], learners=(), trials=trials, **options)


def mixed(rows=150):
    x = numbers(rows)
    colour = np.array(["red", "green", None])[np.arange(rows) % 3].tolist()
    labels = np.where((x["x0"] > 0) & (np.arange(rows) % 3 > 0), "ill", "well")
    return problem_of(
        {"a[0]:": x["x0"], "b": np.where(x["x1"] > 1, None, x["x1"]).tolist(), "colour": colour},
        labels,
        folds=2,
    )


def test_objects_are_searched_and_the_recipe_stays_plain():
    pipeline = Pipeline([("scale", StandardScaler()), ("svc", SVC(C=1e-3))])
    model = OwnModel(
        pipeline, {"scale": [StandardScaler(), MinMaxScaler()], "svc__C": (1.0, 100.0, "log")}
    )
    problem = curved(150, folds=2)
    selection, fitted = alone(problem, model, trials=4)
    recipe = from_stored(to_stored(selection.recipe), Recipe)
    assert recipe.members[0].candidate.params["scale"] in ("StandardScaler()", "MinMaxScaler()")
    again = fit_recipe(recipe, problem, [model])
    np.testing.assert_array_equal(*(values_of(one, problem.features) for one in (fitted, again)))
    with pytest.raises(InputError, match="your own 'SVC'"):
        fit_recipe(recipe, problem)


@pytest.mark.parametrize("library", ["lightgbm", "xgboost"])
def test_other_libraries_with_their_own_early_stopping(library, capfd):
    module = pytest.importorskip(library)
    kind = module.LGBMClassifier if library == "lightgbm" else module.XGBClassifier
    estimator = kind(n_estimators=30, early_stopping_rounds=3, min_child_samples=3)
    selection, _ = alone(mixed(), OwnModel(estimator, {"learning_rate": (0.1, 0.5)}), trials=2)
    assert not selection.notes and selection.score.metrics["accuracy"].value > 0.9
    assert capfd.readouterr().out == ""


def test_resampling_sees_training_rows_only():
    from imblearn.over_sampling import RandomOverSampler
    from imblearn.pipeline import make_pipeline

    problem = problem_of(numbers(205), np.arange(205) < 5, folds=5)
    selection, _ = alone(
        problem, make_pipeline(RandomOverSampler(), DecisionTreeClassifier()), metric="roc_auc"
    )
    assert selection.validation.value < 0.7 and not selection.notes


def test_a_pipeline_that_names_columns_gets_the_table():
    columns = make_column_transformer((OneHotEncoder(), ["colour"]), ("passthrough", ["a[0]:"]))
    tree = DecisionTreeClassifier(class_weight={"ill": 2, "well": 1})
    selection, _ = alone(mixed(), make_pipeline(columns, tree))
    assert selection.score.metrics["accuracy"].value > 0.95


def test_a_model_that_fails_on_new_rows_says_so():
    problem, columns = mixed(), make_column_transformer((OneHotEncoder(), ["colour"]))
    _, model = alone(problem, make_pipeline(columns, LogisticRegression()))
    with pytest.raises(InputError, match=r"'LogisticRegression' cannot predict.*mauve"):
        model.predict(problem.features.with_columns(colour=pl.lit("mauve")))


def test_a_pipeline_for_text_gets_the_text():
    texts = [f"{word} thing {n}" for n in range(30) for word in ("good", "bad")]
    selection, _ = alone(
        problem_of({"*": texts}, [1, 0] * 30), make_pipeline(TfidfVectorizer(), MultinomialNB())
    )
    assert selection.score.metrics["accuracy"].value == 1


class Broken(ClassifierMixin, BaseEstimator):
    def __init__(self, how="raise"):
        self.how = how

    def fit(self, X, y):
        sys.stdout.write("chatter")
        if self.how == "exit":
            sys.exit("giving up")
        if self.how == "raise":
            raise RuntimeError("no luck")
        if self.how == "lock":
            self.lock_ = threading.Lock()
        return self

    def predict(self, X):
        return np.zeros(len(X))

    def predict_proba(self, X):
        return np.full((len(X), 2), np.nan if self.how == "nan" else 0.9)


@pytest.mark.parametrize(
    ("how", "words"),
    [
        ("raise", "no luck"),
        ("exit", "giving up"),
        ("nan", "missing"),
        ("sum", "add up"),
        ("lock", "cannot be pickled"),
    ],
)
def test_a_failing_candidate_is_recorded_and_the_search_goes_on(how, words, capsys):
    selection, _ = searched(curved(100), own=[Broken(how)], trials=2)
    failed = selection.leaderboard[-1]
    assert (failed.name, failed.status) == ("Broken", "failed") and words in failed.error
    assert selection.trials == 2 and capsys.readouterr().out == ""
    with pytest.raises(InputError, match=words):
        alone(curved(100), Broken(how))


def test_a_regressor_for_classes_is_refused():
    with pytest.raises(InputError, match="predicts amounts"):
        alone(curved(100), LinearRegression())


def test_a_small_space_is_tried_once_and_the_search_ends():
    selection, _ = alone(
        curved(100, folds=1), OwnModel(DecisionTreeClassifier(), {"max_depth": [1, 2, 3]}), 50
    )
    tried = [row.params.get("max_depth", 0) for row in selection.leaderboard if row.trial]
    assert sorted(tried) == [0, 1, 2, 3]


def test_a_new_or_changed_model_is_tried_though_the_trials_are_done():
    problem, journal = curved(100), MemoryJournal()
    searched(problem, journal, trials=2)
    for strength, new in ((1.0, 1), (1.0, 0), (2.0, 1)):
        assert (
            searched(problem, journal, [LogisticRegression(C=strength)], trials=2)[0].new_trials
            == new
        )


def test_a_class_edited_in_a_notebook_is_a_new_model():
    def fingerprint(answer):
        cell = {"__name__": "__main__", "SVC": SVC}
        exec(f"class Mine(SVC):\n def predict(self, X): return [{answer} for _ in X]", cell)
        return OwnModel(cell["Mine"]()).fingerprint

    assert fingerprint(0) == fingerprint(0) != fingerprint(1)


def test_a_library_installed_for_one_user_is_not_taken_for_their_script(tmp_path):
    assert _is_users(SimpleNamespace(__file__=tmp_path / "models.py"))
    assert not _is_users(SimpleNamespace(__file__=tmp_path / "site-packages" / "boost.py"))


def test_a_better_trial_of_a_model_left_out_is_noted():
    problem, journal = curved(200), MemoryJournal()
    assert searched(problem, journal, [SVC()], trials=1)[0].winner == "SVC"
    selection, _ = searched(problem, journal, trials=1)
    assert selection.winner != "SVC" and "not part of this search" in selection.notes[0]


def test_a_torch_module_is_searched():
    torch = pytest.importorskip("torch")
    from heldout.selection.training.torch_model import TorchModel

    def net(inputs, outputs, width=8):
        return torch.nn.Sequential(
            torch.nn.Linear(inputs, width), torch.nn.ReLU(), torch.nn.Linear(width, outputs)
        )

    model, problem = TorchModel(net, space={"width": [16, 32]}, epochs=8), curved(200, folds=1)
    selection, fitted = alone(problem, model, trials=2)
    assert selection.curve.unit == "epoch" and selection.recipe.own_models == ["net"]
    again = fit_recipe(selection.recipe, problem, [model])
    np.testing.assert_allclose(*(values_of(one, problem.features) for one in (fitted, again)))


def test_spaces_as_users_write_them():
    space = read_space(
        {
            "a": (1, 5),
            "b": stats.loguniform(1e-3, 10),
            "c": stats.randint(2, 9),
            "d": optuna.distributions.FloatDistribution(0.1, 1, log=True),
            "e": ("gini", "entropy"),
            "f": range(1, 10),
        }
    )
    assert list(space.values()) == [
        Range(1, 5),
        Range(1e-3, 10, True),
        Range(2, 8),
        Range(0.1, 1, True),
        Choice(("gini", "entropy")),
        Range(1, 9),
    ]


def test_the_steps_of_a_distribution_are_kept():
    wholes = optuna.distributions.IntDistribution(2, 20, step=6)
    shares = optuna.distributions.FloatDistribution(0.1, 0.3, step=0.1)
    fine = optuna.distributions.FloatDistribution(0, 1, step=1e-6)
    tuner, known = Tuner(read_space({"a": wholes, "b": shares, "c": fine})), []
    # An earlier search may have tried values between the steps.
    tried = [{"a": 3, "b": 0.17, "c": 0.123456789}]
    for number in range(12):
        trial = Trial(
            number=number, candidate=Candidate("own", tried[-1]), status="finished", seconds=0
        )
        known.append(Tried(trial, np.zeros(1), (number, 0)))
        tried.append(next(tuner.proposals(known, number)))
    assert {params["a"] for params in tried[1:]} <= {2, 8, 14, 20}
    assert {params["b"] for params in tried[1:]} <= {0.1, 0.2, 0.3}
    assert all(params["c"] == round(params["c"], 6) for params in tried[1:])


def test_choices_that_look_alike_are_told_apart():
    choices = [1, 1.0, lambda: 1, lambda: 2]
    space = read_space({"a": choices})
    for label, choice in zip(space["a"].labels, choices, strict=True):
        assert actual(space, {"a": label})["a"] is choice


def test_zero_to_one_is_any_share_unless_the_parameter_is_whole():
    space = OwnModel(SVC(), {"coef0": (0, 1), "degree": (0, 1)}).searched
    assert [span.whole for span in space.values()] == [False, True]


def test_class_weights_must_name_the_classes():
    with pytest.raises(InputError, match=r"class_weight names 0, 1.*'ill', 'well'"):
        alone(mixed(), DecisionTreeClassifier(class_weight={0: 2, 1: 1}))


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ((SVC(), {"gama": [1]}), "Did you mean 'gamma'"),
        ((SVC(), {"C": (5, 1)}), "lower end first"),
        ((SVC(), {"C": 3}), "list of choices"),
        ((SVC,), r"SVC\(\) instead"),
        (({},), "not a scikit-learn-compatible"),
        ((SVC(), {}, "linear"), "built-in"),
    ],
)
def test_bad_models(arguments, words):
    with pytest.raises(InputError, match=words):
        OwnModel(*arguments)


def test_models_are_loaded_by_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "my_models.py").write_text(
        "from sklearn.svm import SVC\nfrom heldout.selection.own import OwnModel\n"
        "bare = SVC(C=2)\ntuned = OwnModel(SVC(), {'C': [1, 2]}, 'mine')\n"
        "def made(): return SVC(C=3)\n"
    )
    assert load_model("my_models:bare").estimator.C == 2
    assert load_model("my_models.py:tuned").name == "mine"
    assert load_model("my_models:made").estimator.C == 3
    assert load_model("sklearn.svm:SVC").name == "SVC"
    for spec, words in (
        ("my_models", "module and an object"),
        ("my_models:bear", "Did you mean 'bare'"),
        ("nowhere:x", "cannot be imported"),
    ):
        with pytest.raises(InputError, match=words):
            load_model(spec)
