"""What users read about a regime."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from .ranks import rank_correlations
from .regime import Regime

# A pair rises or falls if its rank correlation is at least this share of its strength.
MONOTONIC = 0.7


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
    shapes : tuple of str
        For each of ``pairs``: "rising", "falling", or "non-monotonic", as a U or a ring is.
    correlations : tuple of tuple of float
        Spearman's correlation within the regime between each two of ``features``.
    """

    share: float
    features: tuple[str, ...]
    pairs: tuple[tuple[str, str, float], ...]
    # A model saved in format 1 has neither.
    shapes: tuple[str, ...] = ()
    correlations: tuple[tuple[float, ...], ...] = field(default=(), repr=False)

    def __str__(self) -> str:
        notes = [f" {shape}" for shape in self.shapes] or [""] * len(self.pairs)
        pairs = ", ".join(
            f"{one} ~ {other} ({strength:.2f}{note})"
            for (one, other, strength), note in zip(self.pairs, notes, strict=True)
        )
        return f"{self.share:.0%} of rows: {pairs or 'no dependent pair'}"


def summarise(
    regime: Regime,
    share: float,
    mask: np.ndarray,
    codes: np.ndarray,
    columns: np.ndarray,
    names: Sequence[str],
) -> RegimeSummary:
    """Describe a regime from the codes of its rows. Its feature j is column ``columns[j]``."""
    marked = np.flatnonzero(mask)
    correlations = rank_correlations(codes[marked])
    pairs, shapes = [], []
    for pair in sorted(regime.pairs, key=lambda pair: -pair.gain / pair.weight):
        one, other = sorted(columns[list(pair.features)])
        strength = math.sqrt(-math.expm1(-2 * pair.gain / pair.weight))
        pairs.append((names[one], names[other], strength))
        shapes.append(_shape(correlations[*marked.searchsorted([one, other])], strength))
    features = tuple(names[j] for j in marked.tolist())
    table = tuple(map(tuple, correlations.tolist()))
    return RegimeSummary(share, features, tuple(pairs), tuple(shapes), table)


def _shape(correlation: float, strength: float) -> str:
    if abs(correlation) < MONOTONIC * strength:
        return "non-monotonic"
    return "rising" if correlation > 0 else "falling"
