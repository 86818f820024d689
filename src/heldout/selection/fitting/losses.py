"""The smooth losses that stopping points, ensembles and dropping go by."""

import numpy as np

from heldout.numeric import Array

_LEAST_PROBABILITY = 1e-12


def on_truth(predictions: Array, labels: Array) -> Array:
    """Each row's probability of its true class, or its error. Both average as predictions do."""
    if predictions.ndim == 1:
        return np.asarray(predictions - labels)
    return np.maximum(predictions[np.arange(len(labels)), labels], _LEAST_PROBABILITY)


def row_losses(predictions: Array, labels: Array) -> Array:
    """Log loss or squared error."""
    values = on_truth(predictions, labels)
    return np.asarray(values**2 if predictions.ndim == 1 else -np.log(values))


def mean_loss(predictions: Array, labels: Array) -> float:
    """Log loss or RMSE."""
    mean = float(row_losses(predictions, labels).mean(dtype=np.float64))
    return mean**0.5 if predictions.ndim == 1 else mean
