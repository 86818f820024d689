"""A multilayer perceptron in float32 NumPy: ReLU layers, AdamW and averaged weights."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from heldout.selection.training.losses import loss_and_slope
from heldout.selection.training.network import Network, Start
from heldout.selection.training.steps import Floats, Forward, Labels, Steps

_MOMENTUM, _SQUARES_KEPT, _EPSILON = 0.9, 0.99, 1e-8
# Added to each gradient, so that a dead unit's moments do not decay into slow subnormal numbers.
_TINY = 1e-15


@dataclass(frozen=True)
class Perceptron(Network):
    hidden: Sequence[int] = (128,)

    def start(self, start: Start) -> Steps:
        sizes = (start.inputs, *self.hidden, len(start.constant))
        return PerceptronSteps(sizes, start, self.weight_decay)


class Layers:
    """Each layer's weights and biases, as views of one vector that is updated in one go."""

    def __init__(self, sizes: Sequence[int], vector: Floats | None = None) -> None:
        shapes = list(pairwise(sizes))
        ends = np.cumsum([inputs * outputs for inputs, outputs in shapes] + list(sizes[1:]))
        self.sizes = sizes
        self.vector = np.zeros(ends[-1], np.float32) if vector is None else vector
        pieces = np.split(self.vector, ends[:-1])
        self.weights = [piece.reshape(shape) for piece, shape in zip(pieces, shapes, strict=False)]
        self.biases = pieces[len(shapes) :]
        self.all_weights = self.vector[: ends[len(shapes) - 1]]

    def __call__(self, features: Floats) -> Floats:
        return self.activations(features)[-1]

    def __reduce__(self) -> tuple[type["Layers"], tuple[Sequence[int], Floats]]:
        return Layers, (self.sizes, self.vector)

    def copy(self) -> "Layers":
        return Layers(self.sizes, self.vector.copy())

    def activations(self, features: Floats) -> list[Floats]:
        """The input, each hidden layer, and the output."""
        values = [features]
        for weights, biases in zip(self.weights, self.biases, strict=True):
            layer = values[-1] @ weights
            layer += biases
            if len(values) < len(self.weights):
                np.maximum(layer, np.zeros_like(biases), out=layer)
            values.append(layer)
        return values


class PerceptronSteps:
    """Steps move the current weights; predictions come from their running average, which
    settles without a learning-rate schedule, so that any epoch is a fair place to stop."""

    def __init__(self, sizes: Sequence[int], start: Start, weight_decay: float) -> None:
        self.current = _untrained(sizes, start)
        self.gradient = Layers(sizes)
        self._average = self.current.copy()
        self._momentum, self._squares, self._scratch = np.zeros(
            (3, len(self.current.vector)), np.float32
        )
        self._weight_decay = weight_decay
        self._steady_steps = start.steady_steps
        self._steps = 0

    def step(self, features: Floats, labels: Labels, rate: float) -> float:
        *inputs, outputs = self.current.activations(features)
        loss, slope = loss_and_slope(outputs, labels)
        self._backpropagate(inputs, slope)
        self._steps += 1
        self._descend(rate)
        # A short memory at first, so that the untrained weights are soon forgotten.
        memory = min(self._steady_steps, 1 + self._steps / 5)
        self._blend(self._average.vector, self.current.vector, 1 / memory)
        return loss

    def forward(self, features: Floats) -> Floats:
        return self._average(features)

    def snapshot(self) -> Forward:
        return self._average.copy()

    def _backpropagate(self, inputs: list[Floats], slope: Floats) -> None:
        ones = np.ones(len(slope), np.float32)
        for layer in reversed(range(len(inputs))):
            np.matmul(inputs[layer].T, slope, out=self.gradient.weights[layer])
            np.matmul(ones, slope, out=self.gradient.biases[layer])
            if layer:
                slope = np.dot(slope, self.current.weights[layer].T)
                slope *= inputs[layer] > 0

    def _descend(self, rate: float) -> None:
        gradient: Floats = self.gradient.vector
        gradient += _TINY
        self._blend(self._momentum, gradient, 1 - _MOMENTUM)
        gradient *= gradient
        self._blend(self._squares, gradient, 1 - _SQUARES_KEPT)
        unbiased = math.sqrt(1 - _SQUARES_KEPT**self._steps)
        move = np.sqrt(self._squares, out=self._scratch)
        move += _EPSILON * unbiased
        np.divide(self._momentum, move, out=move)
        move *= rate * unbiased / (1 - _MOMENTUM**self._steps)
        self.current.all_weights *= 1 - rate * self._weight_decay
        self.current.vector -= move

    def _blend(self, running: Floats, new: Floats, share: float) -> None:
        change = np.subtract(new, running, out=self._scratch)
        change *= share
        running += change


def _untrained(sizes: Sequence[int], start: Start) -> Layers:
    """Random hidden layers under an output layer that begins near the best constant guess."""
    random = np.random.default_rng(start.seed)
    layers = Layers(sizes)
    for weights, biases in zip(layers.weights, layers.biases, strict=True):
        weights[:] = random.normal(0, len(weights) ** -0.5, weights.shape)
        biases[:] = random.normal(0, len(weights) ** -0.5, biases.shape)
    layers.weights[-1] *= 0.1
    layers.biases[-1][:] = start.constant
    return layers
