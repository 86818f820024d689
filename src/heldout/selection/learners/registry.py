"""The learners by the names that recipes know them by."""

from collections.abc import Mapping, Sequence

from heldout.selection.learners.base import Learner
from heldout.selection.learners.boosting import Boosting
from heldout.selection.learners.extra_trees import ExtraTrees
from heldout.selection.learners.linear import Linear
from heldout.selection.learners.network import MultilayerPerceptron, OwnNetwork
from heldout.selection.own import OwnModel

_BY_SIMPLICITY = ("baseline", "linear", None, "boosting", "extra_trees", "perceptron", "ensemble")


def all_learners(own_models: Sequence[OwnModel]) -> Mapping[str, Learner]:
    return {
        "linear": Linear(),
        "boosting": Boosting(),
        "extra_trees": ExtraTrees(),
        "perceptron": MultilayerPerceptron(),
        **{model.name: _own_learner(model) for model in own_models},
    }


def complexity(name: str) -> int:
    """The rank by which ties are settled. A user's own model comes next after a linear one."""
    return _BY_SIMPLICITY.index(name if name in _BY_SIMPLICITY else None)


def _own_learner(model: OwnModel) -> Learner:
    if model.is_network:
        return OwnNetwork(model.estimator, model.searched, model.fingerprint)
    from heldout.selection.learners.estimator import OwnEstimator

    return OwnEstimator(model, model.fingerprint)
