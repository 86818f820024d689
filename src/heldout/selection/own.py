"""Users' own models: how they are named, described and loaded."""

import hashlib
import importlib
import inspect
import sys
import sysconfig
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, Literal

import cloudpickle

from heldout.errors import InputError, check_name, unknown_name
from heldout.selection.options import LEARNERS
from heldout.selection.space import Range, Space, plain, read_space
from heldout.selection.training.network import Network

_TAKEN_NAMES = (*LEARNERS, "baseline", "ensemble")


@dataclass(frozen=True)
class OwnModel:
    """A scikit-learn-compatible estimator or pipeline, for `select` to tune.

    Parameters
    ----------
    estimator
        It is cloned for each fit, and tried first just as it is.
    space
        For each parameter to search: a list of choices, `(low, high)`, `(low, high, "log")`,
        or a distribution of SciPy or Optuna.
    name
        Its name on the leaderboard; by default, that of its (last step's) class.
    features
        "table" gives it the columns as they are, in a pandas frame. "numbers" first fills in
        missing values and encodes dates, categories and text. "auto" is "table" for a pipeline
        with an encoder, a column transformer or a transformer from outside scikit-learn.
    """

    estimator: Any
    space: Mapping[str, Any] = field(default_factory=dict)
    name: str = ""
    features: Literal["auto", "table", "numbers"] = "auto"
    spec: str | None = field(default=None, kw_only=True)
    """The `module:object` that it was loaded from."""

    def __post_init__(self) -> None:
        estimator = self.estimator
        check_name("kind of features", self.features, ("auto", "table", "numbers"))
        space = self.space or (getattr(estimator, "space", {}) if self.is_network else {})
        object.__setattr__(self, "space", space)
        searched = read_space(space)
        if not self.is_network:
            _check_estimator(estimator, searched)
        if not self.name:
            last = estimator.steps[-1][1] if hasattr(estimator, "steps") else estimator
            name = getattr(estimator, "name", "") if self.is_network else ""
            object.__setattr__(self, "name", name or type(last).__name__)
        if self.name in _TAKEN_NAMES:
            raise InputError(f"{self.name!r} names a built-in model. Give yours another name.")

    @property
    def is_network(self) -> bool:
        return isinstance(self.estimator, Network)

    @property
    def searched(self) -> Space:
        """`(0, 1)` means any share, unless the parameter holds a whole number."""
        space = read_space(self.space)
        for name, given in self.space.items():
            is_unit = isinstance(given, tuple) and given == (0, 1) and not self.is_network
            if is_unit and not isinstance(self._settings.get(name), int):
                space[name] = Range(0.0, 1.0)
        return space

    @property
    def _settings(self) -> dict[str, Any]:
        estimator = self.estimator
        return dict(vars(estimator) if self.is_network else estimator.get_params(deep=True))

    @property
    def fingerprint(self) -> str:
        """Changes with the model's parameters or code, so that old trials do not stand for it."""
        estimator, settings = self.estimator, self._settings
        pieces = {name: _described(value) for name, value in settings.items() if name != "space"}
        described = repr([_described(estimator), self.features, sorted(pieces.items())])
        return hashlib.sha256(described.encode()).hexdigest()[:16]


def as_own_models(models: Iterable[Any]) -> list[OwnModel]:
    """From `OwnModel`s, bare estimators, PyTorch models and `module:object` names."""
    named: dict[str, OwnModel] = {}
    for given in models:
        model = load_model(given) if isinstance(given, str) else _wrapped(given)
        name, copies = model.name, 1
        while name in named:
            name = f"{model.name} {(copies := copies + 1)}"
        named[name] = replace(model, name=name)
    return list(named.values())


def load_model(spec: str) -> OwnModel:
    """The model that `module:object` names. The module may be a file, as in `my/models.py:forest`.

    The object is an `OwnModel`, an estimator, or a class or function that makes one when called.
    """
    where, _, path = spec.rpartition(":")
    if not where or not path:
        raise InputError(
            f"--model is {spec!r}. Name a module and an object in it, such as models:forest "
            "for `forest` in models.py."
        )
    found: Any = _imported(where)
    for name in path.split("."):
        if not hasattr(found, name):
            known = [known for known in dir(found) if not known.startswith("_")]
            raise unknown_name("object", name, known, where)
        found = getattr(found, name)
    if inspect.isclass(found) or inspect.isfunction(found):
        try:
            found = found()
        except Exception as error:
            raise InputError(f"Calling {spec} with no arguments failed: {error!r}") from error
    return replace(_wrapped(found), spec=spec)


def _wrapped(model: Any) -> OwnModel:
    return model if isinstance(model, OwnModel) else OwnModel(model)


def _imported(where: str) -> ModuleType:
    file = Path(where).resolve()
    folder, name = (file.parent, file.stem) if where.endswith(".py") else (Path.cwd(), where)
    if str(folder) not in sys.path:
        sys.path.insert(0, str(folder))
    importlib.invalidate_caches()
    try:
        module = importlib.import_module(name)
    except (Exception, SystemExit) as error:
        raise InputError(
            f"The module {where!r} cannot be imported from {folder}: {error!r}. "
            "Check its name, and that Python can run it."
        ) from error
    if _is_users(module):
        # Its code then travels to workers, and is kept with the fitted model.
        cloudpickle.register_pickle_by_value(module)
    return module


def _is_users(module: ModuleType | None) -> bool:
    """Whether it is a script of the user's rather than an installed library."""
    if (file := getattr(module, "__file__", None)) is None:
        return False
    is_installed = {"site-packages", "dist-packages"}.intersection(Path(file).parts)
    return not is_installed and not Path(file).is_relative_to(sysconfig.get_path("stdlib"))


def _check_estimator(estimator: Any, space: Space) -> None:
    needed = ("fit", "predict", "get_params", "set_params")
    if inspect.isclass(estimator):
        raise InputError(f"{estimator.__name__} is a class. Give {estimator.__name__}() instead.")
    if not all(name in dir(type(estimator)) or hasattr(estimator, name) for name in needed):
        raise InputError(
            f"A {type(estimator).__name__} is not a scikit-learn-compatible estimator: it needs "
            "fit, predict, get_params and set_params. To score any other model, use `validate`."
        )
    known = estimator.get_params(deep=True)
    takes_any = inspect.getfullargspec(type(estimator).__init__).varkw is not None
    for name in space:
        step, _, inner = name.partition("__")
        # A step that is itself searched has parameters that cannot be known yet.
        if name not in known and not takes_any and not (inner and step in space):
            raise unknown_name("parameter", name, known, type(estimator).__name__)


def _described(value: Any) -> str:
    """A value in words; for a user's own function or class, its source."""
    code = value if inspect.isroutine(value) or inspect.isclass(value) else type(value)
    if isinstance(value, Network):
        return code.__qualname__
    is_users = code.__module__ == "__main__" or _is_users(inspect.getmodule(code))
    return (_source(code) if is_users else "") + str(plain(value))


def _source(code: Any) -> str:
    """Python keeps no source for a notebook's classes, so their compiled methods stand in."""
    try:
        return inspect.getsource(code)
    except (OSError, TypeError):
        members = vars(code).values() if inspect.isclass(code) else [code]
        return "".join(_compiled(one.__code__) for one in members if inspect.isfunction(one))


def _compiled(code: CodeType) -> str:
    constants = [_compiled(one) if inspect.iscode(one) else one for one in code.co_consts]
    return repr([code.co_code, code.co_names, constants])
