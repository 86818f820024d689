import pickle

import numpy as np
import pytest
from sklearn.metrics import log_loss, r2_score

from heldout.errors import InputError
from heldout.selection.training.losses import constant_outputs
from heldout.selection.training.network import Start
from heldout.selection.training.perceptron import Perceptron
from tests.selection.training.examples import curved, noise, parted

SMALL = Perceptron(hidden=(32,))


@pytest.mark.parametrize(("classes", "accuracy"), [(2, 0.85), (4, 0.7)])
def test_learns_classes_that_no_line_parts(classes, accuracy):
    train, stop = curved(classes)
    trained = SMALL.fit(train, stop, classes)
    probability = trained.predict(stop.features)
    assert np.mean(probability.argmax(axis=1) == stop.labels) > accuracy
    assert probability.sum(axis=1) == pytest.approx(1, abs=1e-12)
    assert trained.curve.verdict is None


def test_regression_is_on_the_labels_own_scale():
    train, stop = curved(0)
    assert r2_score(stop.labels, SMALL.fit(train, stop, 0).predict(stop.features)) > 0.93


def test_a_constant_target_and_an_absent_class_are_no_trouble():
    X = np.random.default_rng(0).normal(size=(90, 3))
    flat = SMALL.fit(*parted(X, np.full(90, 7.0)), 0).predict(X)
    assert flat == pytest.approx(7, abs=0.05)
    assert SMALL.fit(*parted(X, np.arange(90) % 2), 3).predict(X)[:, 2].max() < 0.05


def test_the_model_returned_is_that_of_the_best_epoch():
    train, stop = noise()
    trained = Perceptron(learning_rate=0.01).fit(train, stop, 2)
    losses = trained.curve.validation
    assert losses[-1] > 1.1 * min(losses)
    assert log_loss(stop.labels, trained.predict(stop.features)) == pytest.approx(min(losses))


def test_a_seed_settles_the_result_and_a_refit_retraces_it():
    train, stop = curved(2, rows=300)
    first, again, other = (SMALL.fit(train, stop, 2, seed=seed) for seed in (1, 1, 2))
    chosen = {"epochs": first.curve.best_epoch, "learning_rate": first.curve.learning_rate}
    refitted = SMALL.with_params(chosen).fit(train, None, 2, seed=1)
    expected = first.predict(stop.features)
    for same in (again, refitted, pickle.loads(pickle.dumps(first))):
        assert np.array_equal(same.predict(stop.features), expected)
    assert not np.allclose(other.predict(stop.features), expected)


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_steps_match_pytorch_autograd_and_adamw(classes):
    torch = pytest.importorskip("torch")
    train, _ = curved(classes, rows=90)
    labels = train.labels if classes else train.features[:, 0] ** 2
    start = Start(4, constant_outputs(labels, classes), seed=0)
    steps = Perceptron(hidden=(8, 5), weight_decay=0.3).start(start)
    weights, biases = (
        [torch.tensor(array, requires_grad=True) for array in arrays]
        for arrays in (steps.current.weights, steps.current.biases)
    )
    groups = [{"params": weights, "weight_decay": 0.3}, {"params": biases, "weight_decay": 0}]
    optimizer = torch.optim.AdamW(groups, lr=0.01, betas=(0.9, 0.99))
    for _ in range(10):
        values = torch.tensor(train.features)
        for layer in range(3):
            values = (values.relu() if layer else values) @ weights[layer] + biases[layer]
        if classes:
            loss = torch.nn.functional.cross_entropy(values, torch.tensor(labels))
        else:
            loss = torch.nn.functional.mse_loss(values[:, 0], torch.tensor(labels))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        assert steps.step(train.features, labels, 0.01) == pytest.approx(loss.item(), rel=1e-4)


@pytest.mark.parametrize("classes", [0, 2])
def test_the_range_test_proposes_a_rate_between_crawling_and_diverging(classes):
    curve = Perceptron().fit(*curved(classes), classes).curve
    test = curve.range_test
    assert curve.learning_rate == test.proposed
    assert 1e-3 <= test.proposed <= test.diverges_at / 10
    assert len(test.rates) == len(test.losses)


@pytest.mark.parametrize("rate", [10, 1e20])
@pytest.mark.filterwarnings("error")
def test_a_diverging_run_is_abandoned_with_a_better_rate(rate):
    with pytest.raises(InputError, match=r"diverged in epoch 1\..*range test proposes"):
        Perceptron(learning_rate=rate).fit(*curved(0), 0)


@pytest.mark.parametrize("rate", [1e-6, 1e-4])
def test_a_crawling_rate_is_named_with_a_better_one(rate):
    curve = Perceptron(learning_rate=rate, epochs=30).fit(*curved(2), 2).curve
    assert curve.verdict == "slow-convergence"
    assert "range test proposes" in curve.advice


@pytest.mark.parametrize("seed", range(5))
def test_noise_is_not_blamed_on_the_rate(seed):
    assert SMALL.fit(*noise(seed=seed), 2, seed=seed).curve.verdict is None


def test_only_a_hopeless_run_is_dropped():
    hopeless = SMALL.fit(*noise(), 2, rival=0.3).curve
    assert (hopeless.stopped, len(hopeless.train)) == ("hopeless", 5)
    alone = SMALL.fit(*curved(2), 2).curve
    assert SMALL.fit(*curved(2), 2, rival=min(alone.validation)).curve == alone


@pytest.mark.parametrize(
    "settings",
    [{"batch_size": 0}, {"learning_rate": -1}, {"epochs": 2.5}, {"weight_decay": "much"}],
)
def test_bad_settings_are_refused(settings):
    with pytest.raises(InputError, match="must be"):
        Perceptron(**settings)


def test_a_watcher_sees_each_epochs_model():
    train, stop = noise()
    seen = []
    trained = SMALL.fit(train, stop, 2, watch=lambda predict: seen.append(predict(stop.features)))
    losses = [log_loss(stop.labels, probability) for probability in seen]
    assert losses == pytest.approx(trained.curve.validation, rel=1e-5)
