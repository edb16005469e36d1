from typing import Any

from numpy import ndarray

LANES: int
MAX_STATES: int
SPARE_ROWS: int
LEAST_MOVE: float
LEAST_RATIO: float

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
def lane_pass(
    tables: ndarray,
    period: int,
    steps: Any,
    log_likelihoods: ndarray,
    counts: ndarray | None = None,
    weights: ndarray | None = None,
    first_model: int = 0,
) -> None: ...
def exact_pass(
    chain: ndarray,
    rows: ndarray,
    steps: Any,
    form: str,
    counts: ndarray | None = None,
    weights: ndarray | None = None,
    visits: ndarray | None = None,
    posteriors: ndarray | None = None,
) -> ndarray: ...
def sparse_counts(
    tables: ndarray, models: ndarray, steps: Any
) -> tuple[ndarray, ndarray, ndarray]: ...
def viterbi(logs: ndarray, rows: ndarray, steps: Any) -> tuple[ndarray, ndarray]: ...
def gaussian_rows(
    frames: ndarray,
    centre: ndarray,
    factors: ndarray,
    whitening: ndarray,
    constants: ndarray,
    is_diagonal: bool,
    rows: ndarray,
    tops: ndarray | None = None,
) -> None: ...
def gaussian_moments(
    frames: ndarray,
    centre: ndarray,
    factors: ndarray,
    pairs: ndarray,
    posteriors: ndarray,
    bounds: ndarray,
) -> ndarray: ...
def add_sparse_product(rows: Any, dense: ndarray, product: ndarray) -> None: ...
def add_rows_by_group(rows: Any, weights: ndarray, groups: ndarray, sums: ndarray) -> None: ...
def warp(
    frames: ndarray,
    starts: ndarray,
    lengths: ndarray,
    means: ndarray,
    band: float,
    trace: bool,
    n_stages: int,
    penalty: float = ...,
    factors: ndarray | None = ...,
    constants: ndarray | None = ...,
    cluster_bounds: ndarray | None = ...,
    clusters: ndarray | None = ...,
    alpha: float = ...,
    max_cost: float = ...,
    step_costs: ndarray | None = ...,
) -> tuple[ndarray, ndarray]: ...
def envelope_memberships(
    series: ndarray, ramps: ndarray, top_below: float, top_above: float, average: bool
) -> ndarray: ...
def nearest_words(windows: ndarray, words: ndarray) -> ndarray: ...
