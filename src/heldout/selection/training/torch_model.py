"""Any PyTorch module as a candidate. Importing this file does not import PyTorch."""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field, fields, replace
from importlib.util import find_spec
from typing import Any, Self

from heldout.errors import InputError
from heldout.selection.training.network import Network, Start, Trained
from heldout.selection.training.steps import Rows, Steps


@dataclass(frozen=True)
class TorchModel(Network):
    """A PyTorch module, trained by heldout's loop on the scaled features.

    Parameters
    ----------
    build
        Called as `build(inputs, outputs, **settings)` for each fit. The module that it returns
        maps a float32 batch of `inputs` columns to `outputs` columns: a logit for each class, or
        one value for regression.
    space
        Settings to search. `learning_rate`, `weight_decay`, `batch_size`, `epochs` and `patience`
        go to the loop, and any other to `build`.
    settings
        Fixed settings for `build`.
    name
        The name on the leaderboard; by default, that of `build`.
    device
        A PyTorch device, or "auto" for a GPU where there is one.
    optimizer
        Called as `optimizer(parameters, lr=..., weight_decay=...)`; AdamW by default.
    """

    build: Callable[..., Any]
    _: KW_ONLY
    space: Mapping[str, Any] = field(default_factory=dict)
    settings: Mapping[str, Any] = field(default_factory=dict)
    name: str = ""
    device: str = "auto"
    optimizer: Callable[..., Any] | None = None
    weight_decay: float = 0.01

    def __post_init__(self) -> None:
        if find_spec("torch") is None:
            raise InputError("TorchModel needs PyTorch. Install it with: pip install '.[torch]'")
        from heldout.selection.training.torch_steps import check_builder, device_named

        super().__post_init__()
        check_builder(self.build, [*self.settings, *_for_build(self.space)])
        device_named(self.device)
        if not self.name:
            object.__setattr__(self, "name", getattr(self.build, "__name__", "").strip("<>"))
        if self.name in ("", "lambda"):
            object.__setattr__(self, "name", "torch")

    def with_params(self, params: Mapping[str, Any]) -> Self:
        settings = _for_build(params)
        for_loop = {name: value for name, value in params.items() if name not in settings}
        return replace(self, settings={**self.settings, **settings}, **for_loop)

    def start(self, start: Start) -> Steps:
        from heldout.selection.training.torch_steps import TorchSteps

        return TorchSteps(self, start)

    def fit(self, train: Rows, stop: Rows | None, classes: int, **limits: Any) -> Trained:
        from heldout.selection.training.torch_steps import own_random_numbers

        with own_random_numbers():
            return super().fit(train, stop, classes, **limits)


def _for_build(params: Mapping[str, Any]) -> dict[str, Any]:
    for_loop = {setting.name for setting in fields(Network)}
    return {name: value for name, value in params.items() if name not in for_loop}
