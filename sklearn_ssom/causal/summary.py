"""What users read about a regime."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .regime import Regime


@dataclass(frozen=True)
class RegimeSummary:
    """One regime of a :class:`CausalSOM`.

    Attributes
    ----------
    share : float
        Its share of the training rows.
    features : tuple of str
        The features in its mask, in column order.
    pairs : tuple of (str, str, float)
        Two dependent features and their strength, strongest first. The strength runs from 0 to 1:
        it is the correlation of a Gaussian pair with the same mutual information. A pair is left
        out if stronger pairs already connect its features.
    """

    share: float
    features: tuple[str, ...]
    pairs: tuple[tuple[str, str, float], ...]

    def __str__(self) -> str:
        pairs = ", ".join(f"{one} ~ {other} ({value:.2f})" for one, other, value in self.pairs)
        return f"{self.share:.0%} of rows: {pairs or 'no dependent pair'}"


def summarise(
    regime: Regime, share: float, mask: np.ndarray, columns: np.ndarray, names: Sequence[str]
) -> RegimeSummary:
    """Describe a regime whose feature j is column ``columns[j]`` of the data."""
    pairs = []
    for pair in sorted(regime.pairs, key=lambda pair: -pair.gain / pair.weight):
        one, other = sorted(columns[list(pair.features)])
        strength = math.sqrt(-math.expm1(-2 * pair.gain / pair.weight))
        pairs.append((names[one], names[other], strength))
    return RegimeSummary(
        share, tuple(names[j] for j in np.flatnonzero(mask).tolist()), tuple(pairs)
    )
