"""The loss of a model's outputs: squared error for one column, log loss for several."""

import numpy as np

from heldout.selection.training.steps import Floats, Labels

# Smaller probabilities would become subnormal numbers, which slow a processor to a crawl.
_LOWEST_LOGIT = -30.0


def loss_and_slope(outputs: Floats, labels: Labels) -> tuple[float, Floats]:
    """The mean loss, and its gradient with respect to the outputs."""
    rows = len(labels)
    if outputs.shape[1] == 1:
        errors = outputs - labels[:, None]
        return float(np.vdot(errors, errors)) / rows, errors * np.float32(2 / rows)
    shifted, odds, totals = _softmax_pieces(outputs)
    true = labels, np.arange(rows)
    loss = float((np.log(totals) - shifted[true]).sum()) / rows
    odds /= totals
    odds[true] -= 1
    odds *= np.float32(1 / rows)
    return loss, odds.T


def probabilities(logits: Floats) -> Floats:
    _, odds, totals = _softmax_pieces(logits)
    return (odds / totals).T


def constant_outputs(labels: Labels, classes: int) -> Floats:
    """The best outputs that ignore the features; regression labels are centred already."""
    if not classes:
        return np.zeros(1, np.float32)
    counts = np.bincount(labels, minlength=classes) + 0.5
    return np.asarray(np.log(counts / counts.sum()), np.float32)


def _softmax_pieces(logits: Floats) -> tuple[Floats, Floats, Floats]:
    # One class a row: NumPy reduces along a short last axis many times more slowly.
    shifted = np.array(logits.T, order="C")
    shifted -= shifted.max(axis=0)
    odds = np.exp(np.maximum(shifted, _LOWEST_LOGIT))
    return shifted, odds, odds.sum(axis=0)
