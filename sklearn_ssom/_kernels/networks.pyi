import numpy as np

def grow(
    rows: np.ndarray,
    order: np.ndarray,
    nodes: np.ndarray,
    wins: np.ndarray,
    edges: np.ndarray,
    n_seen: int,
    max_edge_age: int,
    prune_every: int,
    min_nodes: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]: ...
def grow_each(
    rows: np.ndarray, order: np.ndarray, n_inputs: np.ndarray, max_edge_age: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]: ...
def pool_moments(
    rows: np.ndarray, members: np.ndarray, starts: np.ndarray, stops: np.ndarray
) -> tuple[np.ndarray, np.ndarray]: ...
