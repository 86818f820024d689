"""A machine-learning score that people can believe."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from heldout.auditing.api import audit as audit
    from heldout.errors import HeldoutError as HeldoutError
    from heldout.errors import InputError as InputError
    from heldout.errors import RefusedError as RefusedError
    from heldout.report.glossary import explain as explain
    from heldout.report.writing import write_report as write_report
    from heldout.scoring.api import compare as compare
    from heldout.scoring.api import score as score
    from heldout.scoring.sizing import plan as plan
    from heldout.selection.own import OwnModel as OwnModel
    from heldout.selection.training.monitor import Monitor as Monitor
    from heldout.selection.training.torch_model import TorchModel as TorchModel
    from heldout.similarity.texts import near_duplicates as near_duplicates
    from heldout.splitting.api import split as split
    from heldout.splitting.cross_validator import Folds as Folds
    from heldout.study.study import Study as Study
    from heldout.tables.options import ReadOptions as ReadOptions

# Each name is imported when it is first used, so that a command loads only what it needs.
_MODULES = {
    "Folds": "splitting.cross_validator",
    "HeldoutError": "errors",
    "InputError": "errors",
    "Monitor": "selection.training.monitor",
    "OwnModel": "selection.own",
    "ReadOptions": "tables.options",
    "RefusedError": "errors",
    "Study": "study.study",
    "TorchModel": "selection.training.torch_model",
    "audit": "auditing.api",
    "compare": "scoring.api",
    "explain": "report.glossary",
    "near_duplicates": "similarity.texts",
    "plan": "scoring.sizing",
    "score": "scoring.api",
    "split": "splitting.api",
    "write_report": "report.writing",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("heldout")
    if name not in _MODULES:
        raise AttributeError(f"module 'heldout' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"heldout.{_MODULES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
