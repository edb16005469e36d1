"""Whether models explain the data: whether what they draw can be told from the real samples."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from .._input.layout import Samples
from .._sparse import members_of
from ..hmm._model import Model
from ..hmm._sampling import draw_stand_ins
from .description import FeatureCounter
from .rows import unit_roots

MAX_SAMPLES, MAX_STEPS = 1000, 200_000
# Small data is compared with several sets of stand-ins, up to this many samples in all.
ENOUGH_SAMPLES = 400


class Share(NamedTuple):
    value: float
    error: float  # standard


def telling_share(
    models: Sequence[Model],
    chosen: np.ndarray,
    samples: Samples,
    counter: FeatureCounter,
    n_steps: int = MAX_STEPS,
) -> Share:
    """How often a sample's nearest neighbour is of its own kind, real or stand-in.

    Each sample gets a stand-in with its lengths and gaps, from the model that it names. A half
    means that the two kinds are alike, and 1 that they are nothing alike.
    """
    size = max(2, min(MAX_SAMPLES, np.searchsorted(samples.bounds, n_steps)))
    samples, rng = samples[:size], np.random.default_rng(0)

    def count(part: Samples) -> Any:
        return counter.count(counter.code(part))

    steps, real = samples.steps, unit_roots(count(samples))
    sources = chosen[steps.string_owners]
    owners = members_of(steps.string_owners[np.argsort(sources, kind="stable")], 1, len(samples))
    n_draws = int(np.clip(min(ENOUGH_SAMPLES / len(samples), n_steps / steps.n_steps), 1, 8))

    def stand_ins() -> Any:
        parts = []
        for source in np.unique(sources):
            strings = np.flatnonzero(sources == source)
            lengths = steps.string_lengths[strings]
            own = samples.pieces(strings, 0 * lengths, lengths)
            parts.append(count(draw_stand_ins(models[source], own, rng)))
        return unit_roots(owners @ sparse.vstack(parts, format="csr"))

    share = float(np.mean([_own_kind(real, stand_ins()) for _ in range(n_draws)]))
    # Neighbours come in pairs, and further draws do not change the real samples.
    return Share(share, 0.45 / np.sqrt(len(samples) * np.sqrt(n_draws)))


def _own_kind(real: Any, drawn: Any) -> float:
    rows, n = sparse.vstack([real, drawn], format="csr").astype(np.float32), real.shape[0]
    shared = rows[:, np.bincount(rows.indices, minlength=rows.shape[1]) > 1]
    is_dense = shared.shape[1] <= 5000
    similar = (dense := shared.toarray()) @ dense.T if is_dense else (shared @ shared.T).toarray()
    # Leaving out a sample's own stand-in too gives both kinds as many candidates.
    similar[np.tile(np.eye(n, dtype=bool), (2, 2))] = -1
    margins = similar[:, :n].max(axis=1) - similar[:, n:].max(axis=1)
    return float(np.mean(np.sign(margins.round(5)) * np.repeat([1, -1], n)) + 1) / 2
