from numpy import ndarray

LANES: int

def pack_rows(
    rows: ndarray, centre: ndarray, scale: float, packed: ndarray, n_missing: ndarray
) -> None: ...
def pick_winners(
    table: ndarray,
    packed: ndarray,
    rows: ndarray,
    prototypes: ndarray,
    gap_norm: float,
    winners: ndarray,
) -> None: ...
def winner_errors(
    rows: ndarray, prototypes: ndarray, winners: ndarray, errors: ndarray
) -> None: ...
def finish_distances(
    table: ndarray,
    packed: ndarray,
    rows: ndarray,
    prototypes: ndarray,
    gap_norm: float,
    winners: ndarray,
    stretch: ndarray,
    scale: float,
    distances: ndarray,
) -> None: ...
def add_rows(
    rows: ndarray, winners: ndarray, weights: ndarray, gaps: bool, sums: ndarray
) -> None: ...
def add_gaussians(
    values: ndarray,
    sources: ndarray,
    targets: ndarray,
    periods: ndarray,
    diameter: float,
    radius: float,
    depth: float,
    max_depth: float,
    chords: ndarray,
    members: ndarray,
    smoothed: ndarray,
) -> None: ...
def learn_online(
    rows: ndarray,
    blocks: ndarray,
    n_nodes: int,
    points: ndarray,
    periods: ndarray,
    rates: ndarray,
    bins_per_spacing: float,
    work: ndarray,
) -> None: ...
