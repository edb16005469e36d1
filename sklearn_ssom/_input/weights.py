"""Sample weights."""

from typing import Any, TypeVar

import numpy as np
from sklearn.utils import check_array

from .layout import Samples

SomeSamples = TypeVar("SomeSamples", bound=Samples)


def read_weights(sample_weight: Any, n_samples: int) -> np.ndarray:
    """One finite, non-negative float64 weight for each sample; ones for None."""
    if sample_weight is None or np.isscalar(sample_weight):
        sample_weight = np.full(n_samples, 1.0 if sample_weight is None else sample_weight)
    weights = check_array(
        sample_weight, ensure_2d=False, dtype=np.float64, order="C", input_name="sample_weight"
    )
    if weights.shape != (n_samples,):
        raise ValueError(
            f"sample_weight has shape {weights.shape}; give one weight for each of the "
            f"{n_samples} samples." + " A whole recording is one sample." * (n_samples == 1)
        )
    if weights.min() < 0:
        raise ValueError(
            f"sample_weight[{weights.argmin()}] is {weights.min()}; weights cannot be negative."
        )
    if not weights.any():
        raise ValueError("Every sample_weight is zero; at least one weight must be positive.")
    return weights


def with_weights(samples: SomeSamples, sample_weight: Any) -> SomeSamples:
    if sample_weight is None:
        return samples
    return samples.with_weights(read_weights(sample_weight, len(samples)))


def weigh(samples: SomeSamples, sample_weight: Any) -> SomeSamples:
    """Attach the weights with which the samples are to be learnt."""
    samples = with_weights(samples, sample_weight)
    if not samples.is_evidence.any():
        raise ValueError("No sample of X has both an observed value and a weight above zero.")
    return samples


def weighted_mean(values: np.ndarray, sample_weight: Any) -> float:
    """The mean of one value for each sample."""
    return float(np.average(values, weights=read_weights(sample_weight, len(values))))
