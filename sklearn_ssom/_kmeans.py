"""Lloyd's steps, for small problems on which ``KMeans`` would take longer to set out."""

from collections.abc import Callable
from typing import Any

import numpy as np


def lloyd_steps(
    points: np.ndarray,
    centres: np.ndarray,
    assign: Callable[[np.ndarray, np.ndarray], Any],
    n_steps: int,
) -> np.ndarray:
    """Move each centre to the mean of its points, if it has any.

    ``assign(points, centres)`` marks them in a row for each centre: dense if those are few.
    """
    for _ in range(n_steps):
        members = assign(points, centres)
        sizes = members.sum(axis=1)[:, None]
        centres = np.where(sizes > 0, members @ points / np.maximum(sizes, 1), centres)
    return centres
