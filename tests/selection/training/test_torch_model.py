import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import cloudpickle
import numpy as np
import pytest
from sklearn.metrics import log_loss, r2_score

from heldout.errors import InputError
from heldout.selection.training.torch_model import TorchModel
from tests.selection.training.examples import curved, noise


@pytest.fixture
def torch():
    torch = pytest.importorskip("torch")
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield torch
    torch.set_num_threads(threads)


@pytest.fixture
def build(torch):
    nn = torch.nn

    def net(inputs, outputs, width=32):
        hidden = nn.Linear(inputs, width), nn.BatchNorm1d(width), nn.ReLU(), nn.Dropout(0.05)
        return nn.Sequential(*hidden, nn.Linear(width, outputs))

    return net


def test_a_missing_extra_gives_its_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(InputError, match=r"pip install '\.\[torch\]'"):
        TorchModel(lambda inputs, outputs: None)


def test_learns_classes_and_numbers(build):
    model = TorchModel(build, epochs=25)
    train, stop = curved(3)
    probability = model.fit(train, stop, 3).predict(stop.features)
    assert np.mean(probability.argmax(axis=1) == stop.labels) > 0.7
    train, stop = curved(0)
    assert r2_score(stop.labels, model.fit(train, stop, 0).predict(stop.features)) > 0.8


def test_the_best_epoch_survives_pickling_and_predicts_one_row(build):
    train, stop = noise()
    trained = TorchModel(build, learning_rate=0.01).fit(train, stop, 2)
    loaded = pickle.loads(cloudpickle.dumps(trained))
    probability, losses = loaded.predict(stop.features), trained.curve.validation
    assert log_loss(stop.labels, probability) == pytest.approx(min(losses), rel=1e-5)
    assert losses[-1] > min(losses)
    assert loaded.predict(stop.features[:1]) == pytest.approx(probability[:1], abs=1e-6)


def test_validation_rows_leave_no_mark_on_the_weights(build):
    train, stop = curved(2, rows=300)
    model = TorchModel(build, learning_rate=0.01, epochs=3)
    watched, alone = model.fit(train, stop, 2), model.fit(train, None, 2)
    assert watched.curve.best_epoch == 3
    assert np.array_equal(watched.predict(stop.features), alone.predict(stop.features))


def test_a_seed_settles_the_result_across_threads_and_spares_the_callers_generator(torch, build):
    train, stop = curved(2, rows=300)
    model, before = TorchModel(build, learning_rate=0.01, epochs=3), torch.get_rng_state()
    with ThreadPoolExecutor(3) as pool:
        curves = list(pool.map(lambda seed: model.fit(train, stop, 2, seed=seed).curve, (1, 1, 2)))
    assert curves[0] == curves[1] != curves[2]
    assert torch.equal(torch.get_rng_state(), before)


def test_a_module_made_outside_build_is_never_trained_in_place(torch):
    shared = torch.nn.Linear(4, 2)
    before = shared.weight.clone()
    TorchModel(lambda inputs, outputs: shared, epochs=2).fit(*curved(2, rows=90), 2)
    assert torch.equal(shared.weight, before)


def test_settings_go_to_the_loop_or_to_build(build):
    model = TorchModel(build, epochs=1).with_params({"width": 7, "learning_rate": 0.02})
    trained = model.fit(*curved(2, rows=90), 2)
    assert (model.name, trained.curve.learning_rate) == ("net", 0.02)
    assert trained.predict.forward.module[0].out_features == 7


def test_another_optimiser_diverges_at_a_wild_rate(torch, build):
    with pytest.raises(InputError, match="diverged"):
        TorchModel(build, optimizer=torch.optim.SGD, learning_rate=50).fit(*curved(0), 0)


def test_mistakes_are_named(torch, build):
    with pytest.raises(InputError, match="function or class that makes a module"):
        TorchModel(torch.nn.Linear(4, 2))
    with pytest.raises(InputError, match="depth"):
        TorchModel(build, space={"depth": [1, 2]})
    with pytest.raises(InputError, match="no device 'gpu'"):
        TorchModel(build, device="gpu")
    with pytest.raises(InputError, match="Size its last layer"):
        TorchModel(lambda inputs, outputs: torch.nn.Linear(inputs, 1)).fit(*curved(2), 2)
    with pytest.raises(InputError, match="not NoneType"):
        TorchModel(lambda inputs, outputs: None).fit(*curved(2), 2)
