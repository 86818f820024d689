"""A PyTorch module behind the training loop's interface."""

import inspect
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass
from threading import RLock
from typing import Any

import torch

from heldout.errors import InputError
from heldout.selection.training.network import Start
from heldout.selection.training.steps import Floats, Forward, Labels
from heldout.selection.training.torch_model import TorchModel

_RANDOM_NUMBERS = RLock()


@contextmanager
def own_random_numbers() -> Iterator[None]:
    """Initialisation and dropout draw from one generator a process, so for a seed to settle the
    result, fits take turns. The caller's own sequence is put back afterwards."""
    with _RANDOM_NUMBERS, torch.random.fork_rng(devices=range(torch.cuda.device_count())):
        yield


def device_named(name: str) -> torch.device:
    if name == "auto":
        gpu = "cuda" if torch.cuda.is_available() else "mps" if torch.mps.is_available() else None
        return torch.device(gpu or "cpu")
    try:
        return torch.device(name)
    except RuntimeError as error:
        raise InputError(f'PyTorch has no device {name!r}. Try "auto", "cpu" or "cuda".') from error


def check_builder(build: Callable[..., Any], settings: Sequence[str]) -> None:
    if isinstance(build, torch.nn.Module) or not callable(build):
        raise InputError(
            f"TorchModel takes a function or class that makes a module, not a "
            f"{type(build).__name__}: each fold needs a new one, sized for its features. "
            "Write `def build(inputs, outputs): return ...` and pass `build`."
        )
    try:
        inspect.signature(build).bind(1, 1, **dict.fromkeys(settings))
    except TypeError as error:
        call = ", ".join(["inputs", "outputs", *(f"{name}=..." for name in settings)])
        raise InputError(
            f"TorchModel calls build({call}), which does not fit: {error}. "
            "Make its parameters agree with `space` and `settings`."
        ) from error


@dataclass(frozen=True)
class Frozen:
    """A module's forward-only phase: no gradients, no dropout, no change to running means."""

    module: torch.nn.Module
    outputs: int
    device: torch.device

    def __call__(self, features: Floats) -> Floats:
        self.module.eval()
        with torch.no_grad():
            values: Floats = self.apply(features).float().cpu().numpy()
        return values

    def apply(self, features: Floats) -> torch.Tensor:
        values = self.module(torch.tensor(features, device=self.device))
        wanted = (len(features), self.outputs)
        shape = tuple(values.shape) if torch.is_tensor(values) else type(values).__name__
        if shape != wanted and not (self.outputs == 1 and shape in (wanted[:1], ())):
            raise InputError(
                f"The module returned {shape} for {len(features):,} rows, where a tensor of shape "
                f"{wanted} is needed: a logit for each class, or one value for regression. "
                "Size its last layer with `outputs`."
            )
        return values.reshape(wanted)


class TorchSteps:
    def __init__(self, model: TorchModel, start: Start) -> None:
        torch.manual_seed(start.seed)
        built = model.build(start.inputs, len(start.constant), **model.settings)
        if not isinstance(built, torch.nn.Module):
            raise InputError(f"build must return a torch.nn.Module, not {type(built).__name__}.")
        # Layers made outside `build` would otherwise carry one fold's rows into the next.
        place = device_named(model.device)
        self._module = deepcopy(built).to(place)
        self._model = Frozen(self._module, len(start.constant), place)
        self._optimizer = (model.optimizer or torch.optim.AdamW)(
            self._module.parameters(), lr=1.0, weight_decay=model.weight_decay
        )
        # An optimiser may give some layers a multiple of the rate.
        self._multiples = [group["lr"] for group in self._optimizer.param_groups]

    def step(self, features: Floats, labels: Labels, rate: float) -> float:
        if not self._module.training:
            self._module.train()
        for group, multiple in zip(self._optimizer.param_groups, self._multiples, strict=True):
            group["lr"] = rate * multiple
        outputs = self._model.apply(features)
        truth = torch.tensor(labels, device=outputs.device)
        if self._model.outputs == 1:
            loss = torch.nn.functional.mse_loss(outputs[:, 0], truth)
        else:
            loss = torch.nn.functional.cross_entropy(outputs, truth)
        loss.backward()
        self._optimizer.step()
        self._optimizer.zero_grad()
        return float(loss.item())

    def forward(self, features: Floats) -> Floats:
        return self._model(features)

    def snapshot(self) -> Forward:
        """A copy on the CPU, so that a study opens on a machine with no GPU."""
        return Frozen(deepcopy(self._module).cpu(), self._model.outputs, torch.device("cpu"))
