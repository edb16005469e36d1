import numpy as np

LANES: int

def warp(
    frames: np.ndarray,
    starts: np.ndarray,
    lengths: np.ndarray,
    means: np.ndarray,
    band: float,
    trace: bool,
    n_stages: int,
    penalty: float = ...,
    factors: np.ndarray | None = ...,
    constants: np.ndarray | None = ...,
    cluster_bounds: np.ndarray | None = ...,
    clusters: np.ndarray | None = ...,
    alpha: float = ...,
    max_cost: float = ...,
) -> tuple[np.ndarray, np.ndarray]: ...
def envelope_memberships(
    series: np.ndarray, ramps: np.ndarray, top_below: float, top_above: float, average: bool
) -> np.ndarray: ...
